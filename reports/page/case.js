// One case on one stack, in a dialog.

const dialog = document.getElementById("case");

function chipsOf(row, current) {
  const chip = ({ label }, stack) => {
    const [sign, kind] = markOf(stateOf(stack, row));
    return element("a", { class: kind, href: addressWith({ stack }), "aria-current": stack === current || undefined }, `${sign} ${label}`);
  };
  return stacks.length > 1 && element("p", { class: "chips" }, stacks.map(chip));
}

function checksOf(checks) {
  const item = ([id, outcome, summary]) => {
    const [sign, kind] = markOf({ outcome });
    const words = outcome === "error" ? ` could not be judged. ${summary}` : ` ${summary}`;
    return element("li", { class: summary ? "told" : undefined }, element("b", { class: kind }, `${sign} ${id}`), words);
  };
  return checks.length > 0 ? [element("h3", {}, "Checks"), element("ul", { class: "checks" }, checks.map(item))] : [];
}

function accountOf(stack, row) {
  const state = stateOf(stack, row);
  if (!state) return [element("p", {}, "This stack has no result for the case.")];
  const texts = data("texts");
  const { lines, checks, traceback, steps = [], tensors = [], compared } = data(`stack-${stack}`)[row];
  const sentences = lines.map((line) => texts[line]);
  const command = sentences.length > 1 && sentences.at(-1).startsWith("Reproduce: ") ? sentences.pop().slice("Reproduce: ".length) : "";
  const again = /^(rehearsal|audit)\//.test(ids[row]) ? "" : `tunefork run --case ${ids[row]}${stacks[stack].options}${["virtual", "cuda"].includes(state.devices) ? ` --devices ${state.devices}` : ""}`;
  const [sign, kind] = markOf(state);
  const place = { cpu: " on CPU ranks", virtual: " on virtual GPUs", cuda: " on real GPUs" }[state.devices] ?? "";
  const named = tensors.map(([name, ...figures]) => [texts[name], ...figures]);
  const titled = (title, text, style) => (text ? [element("h3", {}, title), element("pre", { class: style, tabindex: 0 }, text)] : []);
  return [
    element("p", {}, element("b", { class: kind }, `${sign} ${state.outcome}`), `${place}, ${axis}${stacks[stack].label}. Requirement: ${titleOf(requirements[row])}.`),
    ...sentences.map((sentence) => element("p", {}, sentence)),
    ...checksOf(JSON.parse(texts[checks] ?? "[]")),
    element("div", { class: "plots" }, lossPlot(steps), rowsPlot(steps), errorPlot(named, texts[compared])),
    ...titled("Traceback", texts[traceback]),
    ...titled("Reproduce", command || again, "command"),
  ];
}

function showCase() {
  const row = ids.indexOf(address().get("case"));
  if (row < 0) return dialog.close();
  const asked = Number(address().get("stack") ?? NaN);
  const stack = asked in stacks ? asked : stacks.length - 1;
  const close = element("button", {}, "Close");
  close.onclick = () => dialog.close();
  dialog.replaceChildren();
  filled(dialog, {}, [close, element("h2", { id: "case-title" }, ids[row]), chipsOf(row, stack), accountOf(stack, row)]);
  if (dialog.open) dialog.querySelector("[aria-current]")?.focus();
  else dialog.showModal();
}

dialog.onclose = () => {
  if (!dialog.open) history.replaceState(null, "", addressWith({ case: "", stack: "" }));
};
