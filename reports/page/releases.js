// Defects against releases, newest first, for the job that the reader has chosen.

const choice = document.getElementById("choice");
const entries = [...document.querySelectorAll(".defect")];

// Of the cases that show the defect on any release, how many do on this one.
function shareOn(stack, cause, rows) {
  const results = rows.map((row) => stateOf(stack, row)).filter(hasRun);
  const failing = results.filter((state) => fails(state) && state.causes.includes(cause)).length;
  const free = results.filter((state) => state.wholly_judged && !state.causes.includes(cause)).length;
  return { failing, judged: failing + free, ran: results.length };
}

function spanCell(shares, column) {
  const { failing, judged, ran } = shares[column];
  if (failing === 0) return element("td", { class: judged ? "free" : "absent" }, judged ? "✓" : ran ? "?" : "–");
  const ends = [shares[column - 1]?.failing ? "" : "last", shares[column + 1]?.failing ? "" : "first"];
  const level = Math.min(3, 1 + Math.floor((3 * failing) / judged));
  return element("td", { class: "span" }, element("span", { class: [`share-${level}`, ...ends].join(" ") }, `${failing}/${judged}`));
}

function releaseHead(stack, marks) {
  const { label, packages } = stacks[stack];
  const beside = ["trl", "peft", "deepspeed"].filter((name) => packages[name]).map((name) => `${name === "deepspeed" ? "DS" : name} ${packages[name]}`);
  const lines = [...beside.map((text) => element("small", {}, text)), ...marks.map((text) => element("mark", {}, text))];
  return element("th", { scope: "col" }, label.split(" with ")[0], lines);
}

function adviceOn(chosen, rows, best, shown) {
  const job = chosen.some(Boolean) ? "your job" : "all jobs";
  const untested = !rows.filter(isExactly(chosen)).some((row) => order.some((stack) => hasRun(stateOf(stack, row))));
  const pins = best && LIBRARIES.filter((name) => stacks[best.stack].packages[name]).map((name) => `${name}==${releaseOf(stacks[best.stack].packages[name])}`);
  return [
    untested && element("p", {}, element("b", {}, "No case is exactly your job. "), "Shown are the defects of plainer jobs, which it is likely to share."),
    best && element("p", {}, `${shown} defect${shown === 1 ? "" : "s"} shown. `, element("b", {}, `Best tested pins for ${job}: `),
      element("code", {}, pins.join(" ")), best.all > 0 && ` They still have ${best.all}, and ${best.silent} of those raise no error.`),
  ];
}

// The rest of a defect's entry is about the last stack that had it, and all of its cases.
function forTheReader(stack, columns, shares) {
  const column = columns.indexOf(stack);
  const isFree = ({ failing, judged }) => failing === 0 && judged >= shares[column].failing;
  const newer = shares.findLastIndex((share, other) => other < column && isFree(share));
  const older = shares.findIndex((share, other) => other > column && isFree(share));
  const free = newer >= 0 ? `The next tested release that is free of it is ${axis}${stacks[columns[newer]].label}.`
    : older >= 0 ? `No newer release is free of it. The older ${axis}${stacks[columns[older]].label} is, and may have other defects.`
    : "No tested release is free of it.";
  const { failing, judged } = shares[column];
  return element("b", {}, `For your job, ${failing} of its ${judged} cases fail on ${axis}${stacks[stack].label}. ${free}`);
}

function showReleases() {
  const chosen = TRAITS.map((name) => choice[name].value);
  const rows = rowsFor(chosen);
  const { own, near: yours, words: nearness } = choice.freeze.value.trim() ? stacksFor(versionsIn(choice.freeze.value)) : { near: [] };
  const best = bestStackFor(rows, chosen);
  const columns = order.toReversed();
  const byCause = new Map(entries.map((entry) => [entry.dataset.cause, new Set()]));
  for (const row of rows) for (const stack of order) stateOf(stack, row)?.causes.forEach((cause) => byCause.get(cause)?.add(row));

  const lines = [];
  for (const entry of entries) {
    const { cause, key } = entry.dataset;
    const shares = columns.map((stack) => shareOn(stack, cause, [...byCause.get(cause)]));
    entry.hidden = !shares.some(({ failing }, column) => failing > 0 && (yours.length === 0 || yours.includes(columns[column])));
    if (entry.hidden) continue;
    const theirs = yours.find((stack) => shares[columns.indexOf(stack)].failing > 0);
    entry.querySelector(".for-you").replaceChildren(theirs === undefined ? "" : forTheReader(theirs, columns, shares));
    const headline = entry.querySelector(".headline").textContent;
    const link = element("a", { href: addressWith({ defect: key }), title: headline }, headline);
    lines.push(element("tr", {}, element("th", { scope: "row" }, link), columns.map((_, column) => spanCell(shares, column))));
  }
  const marksOf = (stack) => [yours.includes(stack) && (stack === own ? "yours" : "near yours"), stack === best?.stack && "best"].filter(Boolean);
  const heads = [element("th", { scope: "col" }, `Defect, by ${axis}release`), ...columns.map((stack) => releaseHead(stack, marksOf(stack)))];
  document.getElementById("spans").replaceChildren(element("thead", {}, element("tr", {}, heads)), element("tbody", {}, lines));
  const cannotRun = (stack) => {
    const lacking = notRunOn(stack, chosen).join(" or ");
    return lacking && `No job with ${lacking} ran on ${axis}${stacks[stack].label}, which may lack it. Its own defects are not shown.`;
  };
  const advice = document.getElementById("advice");
  advice.replaceChildren();
  filled(advice, {}, [[nearness, ...yours.map(cannotRun)].filter(Boolean).map((text) => element("p", {}, element("b", {}, text))), adviceOn(chosen, rows, best, lines.length)]);
}

function followChoice() {
  if (choice) {
    for (const name of TRAITS) choice[name].value = address().get(name) ?? "";
    choice.freeze.value = address().get("pins") ?? "";
    showReleases();
  }
  const entry = entries.find((own) => own.dataset.key === address().get("defect"));
  if (!entry || address().has("case")) return;
  Object.assign(entry, { hidden: false, open: true }).scrollIntoView();
  entry.querySelector("summary").focus();
}

if (choice) {
  TRAITS.forEach((name, trait) => {
    const words = [...new Set([...ids.keys()].map((row) => traitOf(row, trait)))].filter(Boolean).sort();
    choice[name].append(...words.map((word) => element("option", {}, word)));
  });
  choice.onsubmit = (event) => event.preventDefault();
  choice.oninput = () => {
    // Only the libraries' versions go into the address, and nothing else that was pasted.
    const pins = asPins(versionsIn(choice.freeze.value));
    history.replaceState(null, "", addressWith({ ...Object.fromEntries(TRAITS.map((name) => [name, choice[name].value])), pins, defect: "" }));
    showReleases();
  };
  document.getElementById("releases").hidden = false;
}
addEventListener("hashchange", () => /^#\w+$/.test(location.hash) || followChoice());
followChoice();
