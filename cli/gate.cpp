#include "gate/gate.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

#include "cli/recorder.h"
#include "cli/waivers.h"
#include "gate/baseline.h"
#include "reports/safe_text.h"

namespace tunefork {
namespace {

StackResult adopted(const Results& stored, Recorder& recorder) {
  recorder.results.causes.insert(stored.causes.begin(), stored.causes.end());
  recorder.results.requirements.insert(stored.requirements.begin(), stored.requirements.end());
  return stored.stacks.at(0);
}

StackResult run_baseline(const StackRequest& request, const std::vector<Case>& cases, Recorder& recorder) {
  const KeptBaseline kept(request, recorder.settings, cases, recorder.plugin);
  if (const std::optional<Results> earlier = kept.recall()) {
    tell(fmt::format("Baseline {} is unchanged, so its results of {} are used", request.name,
                     earlier->started));
    StackResult stack = adopted(*earlier, recorder);
    stack.name = request.name;
    stack.argument = request.argument;
    for (CaseResult& result : stack.cases) result.log.clear();
    return stack;
  }
  StackResult stack = recorder.try_stack(request, cases);
  if (!interrupted())
    kept.keep({.started = recorder.results.started, .stacks = {stack}, .causes = recorder.results.causes});
  return stack;
}

// Stored messages have lost their paths and host names, and must not differ from fresh ones by that alone.
void redact_failures(StackResult& stack) {
  for (CaseResult& result : stack.cases) {
    if (is_failure(result.verdict.outcome)) result = redacted(std::move(result));
  }
}

// Errors can be compared only on the same seed, and outcomes only on the same kind of device.
RunOptions run_like(const Results& stored, RunOptions options) {
  if (!options.has_seed) options.seed = static_cast<unsigned>(stored.seed);
  if (options.devices != "auto" || options.expected_gpus > 0) return options;
  const StackResult& stack = stored.stacks.at(0);
  options.devices = stack.devices;
  const bool used_gpus = std::ranges::count(stack.cases, "cuda", &CaseResult::devices) > 0;
  if (stack.devices == "auto" && !used_gpus) setenv("CUDA_VISIBLE_DEVICES", "", 1);
  return options;
}

// What the options ask of a candidate whose results are stored, and those do not hold.
std::string unmet_demand(const StackResult& stored, const std::vector<Case>& chosen,
                         const RunOptions& options) {
  const auto lacking = std::ranges::count_if(chosen, [&](const Case& entry) {
    return std::ranges::count(stored.cases, entry.id, &CaseResult::id) == 0;
  });
  // A glob only picks among the stored cases.
  if (lacking > 0 && options.selection.profile && options.selection.cases.empty())
    return fmt::format("the stored results lack {} of the profile's {} cases", lacking, chosen.size());
  const auto gpus = std::ssize(stored.machine.gpus) * stored.machine.nodes;
  if (gpus < options.expected_gpus)
    return fmt::format("--expect-gpus is {}, and the stored results used {}", options.expected_gpus, gpus);
  for (const CaseResult& result : stored.cases) {
    if (options.devices != "auto" && has_run(result.verdict.outcome) && result.devices != options.devices)
      return fmt::format("--devices is {}, and {} was run on {} devices", options.devices, result.id,
                         result.devices);
  }
  return "";
}

// The stored cases of model types that only a stack knows.
Discovery discovered_in(const StackResult& stored) {
  std::vector<std::string> ids;
  for (const CaseResult& result : stored.cases) {
    if (result.id.starts_with("architectures/")) ids.push_back(result.id);
  }
  if (ids.empty()) return {};
  return [ids](const ModelTypes& offered) { return select_new_cases(Profile::full, ids, offered); };
}

// A shard is one of a profile's cases, so the stored ones beyond the default profile would be dropped.
void refuse_bare_shard(const Selection& selection, const StackResult& stored) {
  if (selection.shard.empty() || selection.profile || !selection.cases.empty()) return;
  const std::vector<Case> smoke = all_cases_of(selection);
  for (const CaseResult& result : stored.cases) {
    if (std::ranges::count(smoke, result.id, &Case::id) == 0)
      throw BadInput(
          fmt::format("--shard {} alone would compare only smoke cases, and the stored results have others, "
                      "such as {}; add their --profile or --case",
                      selection.shard, result.id));
  }
}

}  // namespace

int gate_verb(const std::string& baseline_argument, const std::string& candidate_argument,
              const RunOptions& options) {
  refuse_empty("--baseline", baseline_argument);
  refuse_empty("--candidate", candidate_argument);
  const GateSide baseline = parse_side(baseline_argument);
  GateSide candidate = parse_side(candidate_argument);
  check_waivers(baseline.request.waivers);

  // Unless cases are chosen, stored results say which are compared.
  const bool chosen =
      options.selection.profile || !options.selection.cases.empty() || !options.selection.shard.empty();
  const std::optional<Results>& stored = baseline.stored ? baseline.stored : candidate.stored;
  if (stored) refuse_bare_shard(options.selection, stored->stacks[0]);
  std::vector<Case> cases = chosen || !stored ? cases_of(options.selection) : cases_in(stored->stacks[0]);
  if (stored) cases = placed_like(stored->stacks[0], cases);
  for (const char* flag : {"--baseline", "--candidate"}) {
    // Its reports would replace them before the gate has an answer.
    const fs::path path = flag == std::string("--baseline") ? baseline_argument : candidate_argument;
    std::error_code ignored;
    if (fs::equivalent(results_file(path), fs::path(options.out) / "results.json", ignored))
      throw BadInput(
          fmt::format("--out would overwrite the results that {} names; choose another folder", flag));
  }

  Recorder recorder(stored ? run_like(*stored, options) : options);
  recorder.results.gate = true;
  const auto take = [&](const GateSide& side) {
    StackResult stack = adopted(*side.stored, recorder);
    if (chosen) keep_only(cases, stack);
    return stack;
  };
  const bool complete =
      (!baseline.stored || baseline.stored->complete) && (!candidate.stored || candidate.stored->complete);
  if (!complete) return recorder.conclude(false);

  StackResult before = baseline.stored ? take(baseline) : run_baseline(baseline.request, cases, recorder);
  std::vector<Waiver> waivers = baseline.stored ? before.waivers : baseline.request.waivers;
  std::ranges::copy(recorder.settings.waivers, std::back_inserter(waivers));
  waive_anew(waivers, before);
  redact_failures(before);
  recorder.results.stacks.push_back(before);
  if (interrupted()) return recorder.conclude();

  candidate.request.waivers = waivers;
  StackResult after{.name = candidate.request.name, .argument = candidate.request.argument};
  if (candidate.stored) {
    after = take(candidate);
    if (after.problem.empty()) after.problem = unmet_demand(after, cases, options);
  }
  if (!candidate.stored && !before.cases.empty())
    after = recorder.try_stack(candidate.request, placed_like(before, cases),
                               chosen ? Discovery() : discovered_in(before));
  redact_failures(after);
  waive_anew(waivers, after);
  recorder.add(std::move(after));
  return recorder.conclude();
}

}  // namespace tunefork
