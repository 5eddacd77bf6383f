// What the page's other scripts share. Text only ever enters the page as text nodes.

const parsed = new Map();
function data(id) {
  if (!parsed.has(id)) parsed.set(id, JSON.parse(document.getElementById(id).textContent));
  return parsed.get(id);
}

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== undefined) node.setAttribute(name, value);
  }
  node.append(...children.flat().filter((child) => child || child === 0));
  return node;
}
const element = (tag, attributes, ...children) => filled(document.createElement(tag), attributes, children);
const shape = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

// The address after "#" holds the filters and the open case, so that any view can be linked to.
const address = () => new URLSearchParams(location.hash.includes("=") ? location.hash.slice(1) : "");
function addressWith(changes) {
  const next = address();
  for (const [name, value] of Object.entries(changes)) {
    if (value === "") next.delete(name);
    else next.set(name, value);
  }
  return `#${next.toString().replaceAll("%2F", "/")}`;
}

const { order, axis, ids, requirements, titles, states, stacks } = data("index");
// Results of release 0.1.0 have only the ids of requirements.
const titleOf = (requirement) => (Object.hasOwn(titles, requirement) ? titles[requirement] : requirement);
const stateOf = (stack, row) => states[stacks[stack].cells[row]];
const fails = (state) => ["fail", "crash", "hang"].includes(state?.outcome);

// A sign as well as a colour.
function markOf(state) {
  if (fails(state)) return state.waived ? ["△", "mild"] : ["✗", "bad"];
  return { pass: ["✓", "good"], error: ["?", "mild"] }[state?.outcome] ?? ["–", "absent"];
}
