#include "gate/baseline.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/random.h"
#include "gate/trial.h"
#include "judge/causes/causes.h"

namespace tunefork {

KeptBaseline::KeptBaseline(const StackRequest& request, const EngineSettings& settings,
                           const std::vector<Case>& cases, const fs::path& plugin) {
  std::string key;
  try {
    const Engine engine(request, settings, {});
    key = engine.setup(plugin);
    // A GPU of the same kind may be the one that is faulty.
    for (const Gpu& gpu : engine.runner().settings().gpus) key += " " + gpu.id;
  } catch (const CannotJudge&) {
    return;  // the run will say why
  }
  for (const Case& entry : cases) key += "\n" + entry.id;
  file_ = cache_folder() / "baselines" / fmt::format("{:016x}.json", stable_hash(key));
}

std::optional<Results> KeptBaseline::recall() const try {
  return file_.empty() ? std::nullopt : std::optional(read_results(file_));
} catch (const BadInput&) {
  return std::nullopt;
}

void KeptBaseline::keep(const Results& results) const try {
  const StackResult& stack = results.stacks.at(0);
  const bool doubtful = std::ranges::any_of(stack.cases, [](const CaseResult& result) {
    return result.verdict.outcome == Outcome::hang ||
           result.verdict.summary.starts_with("Not run: too little ") ||
           std::ranges::count(result.verdict.causes, unexplained) > 0 ||
           std::ranges::count(result.verdict.causes, name(Cause::out_of_memory)) > 0;
  });
  if (!file_.empty() && unjudged(stack).empty() && !doubtful) write_file(file_, to_json_text(results));
} catch (const CannotJudge&) {
  return;  // a cache that cannot be written only costs the next gate time
}

}  // namespace tunefork
