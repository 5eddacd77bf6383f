// Reads the reader's versions, and finds the tested stacks that are nearest to them.

const LIBRARIES = ["transformers", "accelerate", "peft", "trl", "deepspeed", "bitsandbytes", "liger-kernel", "torch"];
const FROM_SOURCE = "from source";
const EITHER = " or "; // between the versions of a library that is named more than once

// A build of torch for another CUDA is the same release. Any other local build is not.
const releaseOf = (version = "") => version.replace(/\+(cpu|cu\d|rocm|xpu).*| .*|\.post\d+/, "").replace(/^\d+\.\d+$/, "$&.0");

// A release comes after its release candidates and development builds.
function compareReleases(one, other) {
  const key = (version) => releaseOf(version).replace(/^([\d.]*\d)(.*)/, (_, numbers, rest) => `${numbers} ${/^\.?[a-z]/.test(rest) ? 0 : 1} ${rest}`);
  return key(one).localeCompare(key(other), "en", { numeric: true });
}

// From the output of pip freeze, pip list or conda list, from pins, or from the lock file of uv or Poetry.
function versionsIn(pasted) {
  const text = pasted.toLowerCase().replaceAll("_", "-").replace(/(^|\s)#.*/g, "$1")
    .replace(/name = "([\w.-]+)"\s+version = "([^"]+)"/g, "$1==$2");
  const pins = [...text.matchAll(/([a-z][\w.-]*)(?:\[[^\]]*\])?(?:\s*={1,3}\s*|[ \t]+)(\d[\w.+*-]*)/g)].filter(([, , version]) => !version.includes("*"));
  const built = [...text.matchAll(/([a-z][\w.-]*)(?:\[[^\]]*\])? @|#egg=([a-z][\w-]*)/g)];
  const named = [
    // conda writes "@ file:" for its own builds of releases.
    ...built.filter((match) => !text.startsWith(" file:", match.index + match[0].length)).map(([, name, egg]) => [name ?? egg, FROM_SOURCE]),
    ...pins.map(([, name, version]) => [name === "pytorch" ? "torch" : name, releaseOf(version)]),
  ];
  const versionsOf = (library) => [...new Set(named.filter(([name]) => name === library).map(([, version]) => version))];
  return Object.fromEntries(LIBRARIES.map((library) => [library, versionsOf(library).join(EITHER)]).filter(([, version]) => version));
}

const asPins = (versions) =>
  Object.entries(versions).flatMap(([name, own]) => own.split(EITHER).map((version) => (version === FROM_SOURCE ? `${name} @ source` : `${name}==${version}`))).join(" ");

// The stack of those versions as `own`, if there is one; all that stand in for them; and a sentence on how near they are.
function stacksFor(versions) {
  const { transformers } = versions;
  const check = "To check yours: tunefork run --stack .venv";
  if (!transformers || transformers === FROM_SOURCE)
    return { near: [], words: `That text has no release of transformers, as in transformers==4.46.2, so every release is shown. ${check}` };
  if (transformers.includes(EITHER))
    return { near: [], words: `That text gives transformers ${transformers}, so every release is shown. Keep the one that you run.` };
  const tested = (stack, name) => releaseOf(stacks[stack].packages[name]);
  const distance = (stack) => compareReleases(tested(stack, "transformers"), transformers);
  const unlike = (stack) => Object.keys(versions).filter((name) => tested(stack, name) !== versions[name]);
  const labelled = (some) => some.map((stack) => stacks[stack].label).join(" and ");
  const [same] = order.filter((stack) => distance(stack) === 0).sort((one, other) => unlike(one).length - unlike(other).length);
  if (same === undefined) {
    const near = [order.findLast((stack) => distance(stack) < 0), order.find((stack) => distance(stack) > 0)].filter((stack) => stack !== undefined);
    return { near, words: `Your transformers ${transformers} was not tested, and may have defects of its own. Shown are those of ${labelled(near)}. ${check}` };
  }
  if (unlike(same).length === 0) {
    const assumed = LIBRARIES.filter((name) => !versions[name] && tested(same, name)).map((name) => `${name} ${tested(same, name)}`);
    return { own: same, near: [same], words: `Your versions were tested${assumed.length > 0 ? `, with ${assumed.join(", ")} for those that you did not give` : ""}.` };
  }
  const instead = unlike(same).map((name) => `${name} ${versions[name]} (tested: ${stacks[same].packages[name] ?? "none"})`);
  const withTheirs = unlike(same).filter((name) => ["trl", "peft", "deepspeed"].includes(name))
    .map((name) => order.findLast((stack) => tested(stack, name) === versions[name]));
  const others = [...new Set(withTheirs)].filter((stack) => stack !== undefined);
  const also = others.length > 0 ? ` Also shown are the defects of ${labelled(others)}, where your other libraries ran.` : "";
  return { near: [same, ...others], words: `Your transformers was tested, but not with your ${instead.join(", ")}.${also} ${check}` };
}
