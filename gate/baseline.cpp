#include "gate/baseline.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "fixtures/random.h"
#include "gate/trial.h"

namespace tunefork {

KeptBaseline::KeptBaseline(const StackRequest& request, const BenchSettings& settings,
                           const std::vector<Case>& cases, const fs::path& plugin) {
  std::string key;
  try {
    const Bench bench(request, settings, {});
    key = fingerprint(bench.runner().stack());
    for (const Gpu& gpu : bench.runner().settings().gpus)
      key += fmt::format("\n{} {} {}", gpu.id, gpu.name, gpu.driver);
  } catch (const CannotJudge&) {
    return;  // the run will say why
  }
  for (const Case& entry : cases) key += "\n" + entry.id;
  key += fmt::format("\n{} {} {} {} {}", settings.devices ? name(*settings.devices) : "auto", settings.seed,
                     settings.timeout.value_or(std::chrono::seconds(0)).count(), settings.runner.launcher,
                     settings.runner.nodes);
  if (const auto& fault = settings.fault)
    key += fmt::format("\n{} {} {}", fault->source, fault->target, static_cast<int>(fault->corruption));
  for (const fs::path& part : {fs::read_symlink("/proc/self/exe"), resource("runners"), plugin}) {
    if (!part.empty()) key += "\n" + digest_of(part);
  }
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
           std::ranges::count(result.verdict.causes, unexplained) > 0 ||
           std::ranges::count(result.verdict.causes, "out-of-memory") > 0;
  });
  if (!file_.empty() && unjudged(stack).empty() && !doubtful) write_file(file_, to_json_text(results));
} catch (const CannotJudge&) {
  return;  // a cache that cannot be written only costs the next gate time
}

}  // namespace tunefork
