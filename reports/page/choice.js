// Which results bear on the reader's own job and versions.

const TRAITS = ["model", "method", "strategy", "trainer"];
const LIBRARIES = ["transformers", "accelerate", "peft", "trl", "deepspeed", "bitsandbytes", "liger-kernel", "torch"];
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

const releaseOf = (version = "") => version.replace(/[+ ].*|\.post\d+/, "");
const compareReleases = (one, other) => releaseOf(one).localeCompare(releaseOf(other), "en", { numeric: true });

// From the output of pip freeze, pip list or conda list, or from pins.
function versionsIn(text) {
  const pins = text.toLowerCase().replaceAll("_", "-").matchAll(/([a-z][\w.-]*)(?:\[[^\]]*\])?(?:\s*={1,3}\s*|[ \t]+)(\d[\w.+-]*)/g);
  const named = [...pins].map(([, name, version]) => [name === "pytorch" ? "torch" : name, releaseOf(version)]);
  return Object.fromEntries(named.filter(([name]) => LIBRARIES.includes(name)));
}

// The tested stacks that are nearest to those versions, and a sentence on how near.
function stacksFor(versions) {
  const { transformers } = versions;
  if (!transformers) return [[], "That text has no release of transformers, as in transformers==4.46.2, so every release is shown."];
  const distance = (stack) => compareReleases(stacks[stack].packages.transformers, transformers);
  const unlike = (stack) => Object.keys(versions).filter((name) => releaseOf(stacks[stack].packages[name]) !== versions[name]);
  const [same] = order.filter((stack) => distance(stack) === 0).sort((one, other) => unlike(one).length - unlike(other).length);
  if (same === undefined) {
    const near = [order.findLast((stack) => distance(stack) < 0), order.find((stack) => distance(stack) > 0)].filter((stack) => stack !== undefined);
    const labels = near.map((stack) => stacks[stack].label).join(" and ");
    return [near, `Your transformers ${transformers} was not tested, and may have defects of its own. Shown are those of ${labels}. To check yours: tunefork run --stack .venv`];
  }
  if (unlike(same).length === 0) return [[same], "Your versions were tested."];
  const instead = unlike(same).map((name) => `${name} ${versions[name]} (tested: ${stacks[same].packages[name] ?? "none"})`);
  return [[same], `Your transformers was tested, but not with your ${instead.join(", ")}.`];
}

// Of the stacks that ran nearly all of these cases, the newest with the fewest defects. Silent ones count first.
function bestStackFor(rows) {
  const ran = (stack) => rows.map((row) => stateOf(stack, row)).filter(hasRun);
  const causes = (stack, outcomes) => new Set(ran(stack).flatMap((state) => (outcomes.includes(state.outcome) ? state.causes : []))).size;
  const most = Math.max(...order.map((stack) => ran(stack).length));
  const scored = order.toReversed().filter((stack) => most > 0 && ran(stack).length >= 0.8 * most)
    .map((stack) => ({ stack, silent: causes(stack, ["fail"]), all: causes(stack, ["fail", "crash", "hang"]) }));
  return scored.sort((one, other) => one.silent - other.silent || one.all - other.all)[0];
}
