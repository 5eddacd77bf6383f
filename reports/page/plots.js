// Expected beside observed. Shapes, not colours, tell the two apart.

const [WIDTH, HEIGHT, LEFT, BOTTOM] = [340, 140, 44, 20];
const short = (value) => (value !== 0 && Math.abs(value) < 0.01 ? value.toExponential(1) : String(+value.toPrecision(3)));

function figure(title, legend, body, kind) {
  const caption = element("figcaption", {}, element("b", {}, title), " ", element("span", { class: "quiet" }, legend));
  return element("figure", { class: kind }, caption, body);
}

// `draw` gets the scales and returns the marks.
function byStep(title, legend, observed, expected, draw) {
  const values = [...observed, ...expected].filter((value) => value !== null);
  if (values.length === 0) return null;
  const top = Math.max(...values) || 1;
  const slot = (WIDTH - LEFT) / observed.length;
  const x = (step) => LEFT + slot * (step + 0.5);
  const y = (value) => 8 + (HEIGHT - BOTTOM - 8) * (1 - value / top);
  const stride = Math.ceil(observed.length / 10);
  const told = (list) => list.map((value) => value ?? "none").join(", ");
  const plot = shape(
    "svg",
    { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": `${title}. Observed: ${told(observed)}. Expected: ${told(expected)}.` },
    [0, top / 2, top].flatMap((value) => [
      shape("line", { class: "axis", x1: LEFT, x2: WIDTH, y1: y(value), y2: y(value) }),
      shape("text", { x: LEFT - 5, y: y(value) + 4, "text-anchor": "end" }, short(value)),
    ]),
    observed.map((_, step) => step % stride === 0 && shape("text", { x: x(step), y: HEIGHT - 4, "text-anchor": "middle" }, step + 1)),
    draw(x, y, slot),
  );
  return figure(title, legend, plot);
}

function lossPlot(steps) {
  const [logged, expected] = [0, 1].map((column) => steps.map((step) => step[column]));
  return byStep("Loss by step", "○ expected, ● logged", logged, expected, (x, y) =>
    [[expected, "expected", 5], [logged, "observed", 2]].flatMap(([values, kind, r]) => {
      const points = values.flatMap((value, step) => (value === null ? [] : [[x(step), y(value)]]));
      const dots = points.map(([cx, cy]) => shape("circle", { class: kind, cx, cy, r }));
      return [shape("polyline", { class: kind, points: points.join(" ") }), ...dots];
    }),
  );
}

function rowsPlot(steps) {
  const [fed, expected] = [2, 3].map((column) => steps.map((step) => step[column]));
  return byStep("Rows by step", "□ expected, ■ fed", fed, expected, (x, y, slot) =>
    [[expected, "expected", 0.7], [fed, "observed", 0.35]].flatMap(([values, kind, share]) => {
      const width = Math.min(slot, 60) * share;
      const bar = (rows, step) => shape("rect", { class: kind, x: x(step) - width / 2, width, y: y(rows), height: y(0) - y(rows) });
      return values.map((rows, step) => rows !== null && bar(rows, step));
    }),
  );
}

function errorPlot(tensors, compared) {
  if (tensors.length === 0) return null;
  const [LEAST, MOST] = [-9, 2];
  const at = (value) => `${(100 * (Math.min(Math.max(Math.log10(value), LEAST), MOST) - LEAST)) / (MOST - LEAST)}%`;
  const rows = tensors.map(([name, error, tolerance]) => {
    const over = error > tolerance;
    const bar = shape(
      "svg",
      { "aria-hidden": true },
      shape("rect", { class: over ? "over" : "observed", y: 4, height: 6, width: at(error) }),
      shape("line", { class: "expected", x1: at(tolerance), x2: at(tolerance), y1: 0, y2: 14 }),
    );
    const figures = `${over ? "✗" : "✓"} ${short(error)} ${over ? ">" : "≤"} ${short(tolerance)}`;
    return element("div", { class: "tensor" }, element("span", { class: "id" }, name), bar, element("span", { class: "figures" }, figures));
  });
  return figure("Error by tensor", `${compared}, the worst first. Bars are on a log scale, and | is the tolerance.`, rows, "wide");
}
