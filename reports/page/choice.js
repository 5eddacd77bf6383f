// Which results bear on the reader's own job.

const TRAITS = ["model", "method", "strategy", "trainer"];
const { words: traitWords, cases: traitNumbers } = data("traits");
const traitOf = (row, trait) => traitWords[traitNumbers[row][trait]];
// Most defects of the plainest job are those of every job.
const isPlain = (word) => /^(llama(-|$)|full tuning|one GPU|Trainer$)/.test(word);
const hasRun = (state) => state && !["unsupported", "error"].includes(state.outcome);

// The cases of the chosen job, and the plainer ones that stand in where it was not tested itself.
function rowsFor(chosen) {
  const key = (row, trait, word) =>
    [...ids[row].split("/").slice(0, 2), ...TRAITS.map((_, own) => (own === trait ? word : traitOf(row, own)))].join("/");
  const tested = new Set([...ids.keys()].filter((row) => order.some((stack) => hasRun(stateOf(stack, row)))).map((row) => key(row)));
  const fits = (row) => (word, trait) =>
    !word || traitOf(row, trait) === word || (isPlain(traitOf(row, trait)) && !tested.has(key(row, trait, word)));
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
  const able = order.toReversed().filter((stack) => notRunOn(stack, chosen).length === 0)
    .map((stack) => ({ stack, ran: rows.map((row) => stateOf(stack, row)).filter(hasRun) }));
  const most = Math.max(...able.map(({ ran }) => ran.length));
  const scored = able.filter(({ ran }) => most > 0 && ran.length >= 0.8 * most).map(({ stack, ran }) => {
    const failing = ran.filter(fails);
    const silent = failing.filter((state) => state.outcome === "fail");
    return { stack, harm: (failing.length + silent.length) / ran.length, silent: causes(silent), all: causes(failing) };
  });
  return scored.sort((one, other) => one.harm - other.harm)[0];
}
