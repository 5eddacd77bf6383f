// Which results bear on the reader's own job.

const TRAITS = ["model", "method", "strategy", "trainer"];
const { words: traitWords, cases: traitNumbers, plainer } = data("traits");
const traitOf = (row, trait) => traitWords[traitNumbers[row][trait]];
const hasRun = (state) => state && !["unsupported", "error"].includes(state.outcome);

// The cases of the chosen job, and for each scenario that was not run with it, those of the nearest plainer job.
function rowsFor(chosen) {
  const key = (row, trait, word) =>
    [...ids[row].split("/").slice(0, 2), ...TRAITS.map((_, own) => (own === trait ? word : traitOf(row, own)))].join("/");
  const tested = new Set([...ids.keys()].filter((row) => order.some((stack) => hasRun(stateOf(stack, row)))).map((row) => key(row)));
  const fits = (row) => (word, trait) =>
    !word || [word, ...plainer[word]].find((own) => own === traitOf(row, trait) || tested.has(key(row, trait, own))) === traitOf(row, trait);
  return [...ids.keys()].filter((row) => chosen.every(fits(row)));
}

const isExactly = (chosen) => (row) => chosen.every((word, trait) => !word || traitOf(row, trait) === word);

// The chosen words that no case on this stack has, as when its release lacks the architecture.
const notRunOn = (stack, chosen) =>
  chosen.filter((word, trait) => word && !ids.some((_, row) => traitOf(row, trait) === word && hasRun(stateOf(stack, row))));

// Of the stacks that can run the job and ran nearly all of these cases, the newest on which the smallest share goes wrong.
// A wrong result counts twice as much as a crash, which at least is noticed.
function bestStackFor(rows, chosen) {
  const causes = (states) => new Set(states.flatMap((state) => state.causes)).size;
  const training = rows.filter((row) => traitOf(row, 0));
  const able = order.toReversed().filter((stack) => notRunOn(stack, chosen).length === 0)
    .map((stack) => ({ stack, ran: training.map((row) => stateOf(stack, row)).filter(hasRun) }));
  const most = Math.max(...able.map(({ ran }) => ran.length));
  const compared = able.filter(({ ran }) => most > 0 && ran.length >= 0.8 * most);
  const scored = compared.map(({ stack, ran }) => {
    const failing = ran.filter(fails);
    const silent = failing.filter((state) => state.outcome === "fail");
    return { stack, cases: ran.length, among: compared.length, harm: (failing.length + silent.length) / ran.length, silent: causes(silent), all: causes(failing) };
  });
  return scored.sort((one, other) => one.harm - other.harm)[0];
}
