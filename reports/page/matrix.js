// Requirements against stacks. A requirement's cases enter the page only when it is opened.

const form = document.getElementById("filters");
const FILTERS = ["q", "show", "devices", "a", "b"];
const OPENED_UP_TO = 60; // cases that match
const everyStack = [...stacks.keys()];

const verdictOf = (state) => `${state?.outcome} ${state?.causes.toSorted()}`;

function matching(columns, comparing) {
  const words = form.q.value.toLowerCase().split(/\s+/).filter(Boolean);
  const shown = { failing: (state) => fails(state) || state.outcome === "error", unsupported: (state) => state.outcome === "unsupported" };
  const wanted = (state) =>
    state && (shown[form.show.value]?.(state) ?? true) && [state.devices, ""].includes(form.devices.value);
  return [...ids.keys()].filter((row) => {
    const cells = columns.map((stack) => stateOf(stack, row));
    if (comparing && verdictOf(cells[0]) === verdictOf(cells[1])) return false;
    const text = `${ids[row]} ${requirements[row]} ${titleOf(requirements[row])}`.toLowerCase();
    const has = (word) => text.includes(word) || cells.some((state) => state?.causes.some((cause) => cause.includes(word)));
    return cells.some(wanted) && words.every(has);
  });
}

function tallyCell(rows, stack) {
  const ran = rows.map((row) => stateOf(stack, row)).filter((state) => state && state.outcome !== "unsupported");
  const passed = ran.filter((state) => state.outcome === "pass").length;
  const worst = ran.find((state) => fails(state) && !state.waived) ?? ran.find((state) => state.outcome === "error") ?? ran.find(fails) ?? ran[0];
  const [sign, kind] = markOf(worst);
  return element("td", { class: kind }, worst ? `${sign} ${passed}/${ran.length}` : sign);
}

function caseRow(row, columns) {
  const link = (stack, text, more) => element("a", { href: addressWith({ case: ids[row], stack }), ...more }, text);
  const cell = (stack) => {
    const state = stateOf(stack, row);
    const [sign, kind] = markOf(state);
    // The row's own link is its one tab stop, and the dialog leads on to every stack.
    const word = state?.outcome === "unsupported" ? "skip" : state?.outcome;
    return element("td", { class: kind }, state ? link(stack, `${sign} ${word}`, { tabindex: -1, title: state.causes.join(", ") }) : sign);
  };
  const telling = columns.findLast((stack) => fails(stateOf(stack, row))) ?? columns.at(-1);
  return element("tr", {}, element("th", { class: "id", scope: "row" }, link(telling, ids[row])), columns.map(cell));
}

function requirementRows(requirement, rows, columns, open) {
  const button = element("button", { "aria-expanded": false }, titleOf(requirement));
  const head = element("tr", {}, element("th", { scope: "row" }, button), columns.map((stack) => tallyCell(rows, stack)));
  const body = element("tbody", {}, head);
  button.onclick = () => {
    const opening = body.children.length === 1;
    button.setAttribute("aria-expanded", opening);
    if (opening) body.append(...rows.map((row) => caseRow(row, columns)));
    else while (head.nextSibling) head.nextSibling.remove();
  };
  if (open) button.onclick();
  return body;
}

function packagesBetween([a, b]) {
  const names = [...new Set([...Object.keys(a), ...Object.keys(b)])].sort().filter((name) => a[name] !== b[name]);
  const items = names.map((name) => element("li", {}, `${name} ${a[name] ?? "absent"} → ${b[name] ?? "absent"}`));
  return element("details", {}, element("summary", {}, `Packages that differ · ${names.length}`), element("ul", {}, items));
}

let drawn;
function showMatrix() {
  const filters = FILTERS.map((name) => form[name].value).join("\n");
  if (filters === drawn) return false;
  drawn = filters;
  const comparing = form.a.value !== "" && form.b.value !== "";
  const columns = comparing ? [Number(form.a.value), Number(form.b.value)] : everyStack;
  const rows = matching(columns, comparing);
  const groups = new Map();
  for (const row of rows) groups.set(requirements[row], groups.get(requirements[row]) ?? []).get(requirements[row]).push(row);
  const heads = [axis ? `Requirement, by ${axis}release` : "Requirement", ...columns.map((stack) => stacks[stack].label)].map((text) => element("th", { scope: "col" }, text));
  document.getElementById("grid").replaceChildren(
    element("thead", {}, element("tr", {}, heads)),
    ...[...groups].map(([requirement, own]) => requirementRows(requirement, own, columns, rows.length <= OPENED_UP_TO && rows.length < ids.length)),
  );
  document.getElementById("count").textContent = `${rows.length} of ${ids.length} cases${comparing ? " differ" : ""}.`;
  document.getElementById("packages").replaceChildren(comparing ? packagesBetween(columns.map((stack) => stacks[stack].packages)) : "");
  return true;
}

function follow() {
  // A link to a section leaves the filters as they are.
  if (drawn !== undefined && /^#\w+$/.test(location.hash)) return;
  for (const name of FILTERS) form[name].value = address().get(name) ?? "";
  const filtered = FILTERS.some((name) => address().has(name));
  if (showMatrix() && filtered) document.getElementById("matrix").scrollIntoView();
  showCase();
}

for (const select of [form.a, form.b]) {
  select.append(...stacks.map(({ label }, stack) => element("option", { value: stack }, axis + label)));
  select.parentElement.hidden = stacks.length < 2;
}
form.onsubmit = (event) => event.preventDefault();
form.oninput = () => {
  history.replaceState(null, "", addressWith(Object.fromEntries(FILTERS.map((name) => [name, form[name].value]))));
  showMatrix();
};
addEventListener("hashchange", follow);
follow();
