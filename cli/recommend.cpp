#include "gate/recommend.h"

#include <fmt/ranges.h>

#include "cli/recorder.h"
#include "reports/wording.h"
#include "stacks/pins.h"

namespace tunefork {

int recommend_verb(const RunOptions& options, int most_tries) {
  const std::vector<Case> cases = cases_of(options.selection);
  const StackRequest constraints = requests_of(options).front();
  Recorder recorder(options);
  const ScratchFolder scratch;
  const Choices choices = choices_within(constraints, scratch.path());
  const Recommendation found = recommend(constraints, choices, recorder.trial_of(cases), most_tries);
  recorder.finish();
  fmt::print("Report: {}\n", (recorder.out / "report.html").string());
  if (!found.best) {
    const StackResult& first = recorder.results.stacks.front();
    throw CannotJudge(fmt::format("none of the {} sets that were tried could be judged. With {}: {}",
                                  found.tries, first.name,
                                  first.problem.empty() ? unjudged(first) : first.problem));
  }

  const StackResult& best = *found.best;
  fmt::print("\nSets tried: {}. The best has {}.\n{}\n", found.tries, tally_of(best), devices_of(best));
  for (const std::string& note : best.notes) fmt::print("{}\n", without_secrets(printable(note)));
  for (const CaseResult& result : found.failing)
    fmt::print("{:<5} {}: {}\n", label_of(result), result.id,
               without_secrets(printable(result.verdict.summary)));
  std::vector<std::string> pins = exact_pins(best.packages);
  // transformers allows wide ranges of these, and not every release in them works with it.
  for (const char* package : {"huggingface-hub", "numpy", "safetensors", "tokenizers"}) {
    if (best.packages.contains(package))
      pins.push_back(fmt::format("{}=={}", package, best.packages.at(package)));
  }
  for (const auto& [package, source] : best.sources) fmt::print("{} is no release: {}\n", package, source);
  fmt::print("{}\n{}\n",
             found.failing.empty() ? "These pins pass:" : "No set passed. These pins come nearest:",
             fmt::join(pins, " "));
  return found.failing.empty() ? 0 : 125;
}

}  // namespace tunefork
