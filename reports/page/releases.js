// Defects against releases, newest first, for the job that the reader has chosen.

const choice = document.getElementById("choice");
const entries = [...document.querySelectorAll(".defect")];

const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

// Of the cases that show the defect on any release, those that do on this one, and how many could have.
function shareOn(stack, cause, rows) {
  const ran = rows.filter((row) => hasRun(stateOf(stack, row)));
  const failing = ran.filter((row) => fails(stateOf(stack, row)) && stateOf(stack, row).causes.includes(cause));
  const others = ran.filter((row) => stateOf(stack, row).wholly_judged && !stateOf(stack, row).causes.includes(cause));
  return { stack, cause, failing, judged: failing.length + others.length, ran: ran.length };
}

// Whether a case that shows the defect in `share` is without it on `stack`. A cause that is new there may hide it.
function isCured(share, stack, row) {
  const state = stateOf(stack, row);
  return state?.wholly_judged && state.causes.every((cause) => cause !== share.cause && stateOf(share.stack, row).causes.includes(cause));
}

function spanCell(shares, column) {
  const { stack, failing, judged, ran } = shares[column];
  const has = (share) => share?.failing.length > 0;
  if (failing.length === 0) {
    // What shows it on the nearest release to either side must be cured here.
    const sides = [shares.slice(0, column).findLast(has), shares.slice(column).find(has)].filter(Boolean);
    const isFree = sides.every((side) => side.failing.some((row) => isCured(side, stack, row)));
    return element("td", { class: isFree ? "free" : "absent" }, isFree ? "✓" : ran ? "?" : "–");
  }
  const ends = [has(shares[column - 1]) ? "" : "last", has(shares[column + 1]) ? "" : "first"];
  const level = Math.min(3, 1 + Math.floor((3 * failing.length) / judged));
  return element("td", { class: "span" }, element("span", { class: [`share-${level}`, ...ends].join(" ") }, `${failing.length}/${judged}`));
}

function releaseHead(stack, marks) {
  const { label, packages } = stacks[stack];
  const beside = ["trl", "peft", "deepspeed"].filter((name) => packages[name]).map((name) => `${name === "deepspeed" ? "DS" : name} ${packages[name]}`);
  const lines = [...beside.map((text) => element("small", {}, text)), ...marks.map((text) => element("mark", {}, text))];
  return element("th", { scope: "col" }, label.split(" with ")[0], lines);
}

function adviceOn(chosen, rows, best, shown) {
  const untested = !rows.filter(isExactly(chosen)).some((row) => order.some((stack) => hasRun(stateOf(stack, row))));
  const pins = best && LIBRARIES.filter((name) => stacks[best.stack].packages[name]).map((name) => `${name}==${releaseOf(stacks[best.stack].packages[name])}`);
  return [
    untested && element("p", {}, element("b", {}, "No case is exactly your job. "), "Shown are the defects of plainer jobs, which it is likely to share."),
    !best && element("p", {}, element("b", {}, "No stack here has trained such a job, "), "so no pins can be recommended."),
    best && element("p", {}, `${counted(shown, "defect")} shown. `, element("b", {}, `Best tested pins${chosen.some(Boolean) ? " for your job" : ""}: `),
      element("code", {}, pins.join(" ")), `. Chosen among ${counted(best.among, "stack")}, by ${counted(best.cases, "case")}.`,
      best.all > 0 && ` Even they have ${counted(best.all, "defect")}, of which ${best.silent} raise no error.`),
  ];
}

// The rest of a defect's entry is about the last stack that had it, and all of its cases.
function forTheReader(stack, columns, shares) {
  const column = columns.indexOf(stack);
  const own = shares[column];
  const isFree = (share) => share.failing.length === 0 && own.failing.every((row) => isCured(own, share.stack, row));
  const newer = shares.findLastIndex((share, other) => other < column && isFree(share));
  const older = shares.findIndex((share, other) => other > column && isFree(share));
  const free = newer >= 0 ? `The next tested release that is free of it is ${axis}${stacks[columns[newer]].label}.`
    : older >= 0 ? `No newer release is free of it. The older ${axis}${stacks[columns[older]].label} is, and may have other defects.`
    : "No release was seen to be free of it in all of those.";
  return element("b", {}, `For your job, ${own.failing.length} of its ${own.judged} cases fail on ${axis}${stacks[stack].label}. ${free}`);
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
    const showing = shares.filter(({ stack }) => yours.length === 0 || yours.includes(stack)).flatMap(({ failing }) => failing);
    entry.hidden = showing.length === 0;
    if (entry.hidden) continue;
    const theirs = yours.find((stack) => shares[columns.indexOf(stack)].failing.length > 0);
    entry.querySelector(".for-you").replaceChildren(theirs === undefined ? "" : forTheReader(theirs, columns, shares));
    const headline = entry.querySelector(".headline").textContent;
    const link = element("a", { href: addressWith({ defect: key }), title: headline }, headline);
    const remark = !showing.some(isExactly(chosen)) && element("small", {}, "seen in a plainer job, and not tested with yours");
    lines.push(element("tr", {}, element("th", { scope: "row" }, link, remark), columns.map((_, column) => spanCell(shares, column))));
  }
  const marksOf = (stack) => [yours.includes(stack) && (stack === own ? "yours" : "near yours"), stack === best?.stack && "best"].filter(Boolean);
  const heads = [element("th", { scope: "col" }, `Defect, by ${axis}release`), ...columns.map((stack) => releaseHead(stack, marksOf(stack)))];
  const table = document.getElementById("spans");
  table.replaceChildren(element("thead", {}, element("tr", {}, heads)), element("tbody", {}, lines));
  if (yours.length > 0) {
    const head = heads[1 + columns.indexOf(yours[0])];
    table.parentNode.scrollLeft = head.offsetLeft + head.offsetWidth - table.parentNode.clientWidth;
  }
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
