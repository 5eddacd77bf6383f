// How the program ended.
#include <fmt/ranges.h>
#include <re2/re2.h>

#include <algorithm>

#include "audit/checks/checks.h"
#include "audit/checks/crash.h"
#include "base/text.h"
#include "judge/checks/checks.h"

namespace tunefork::audit {
namespace {

void judge_time_out(const Watched& watched, Findings& findings) {
  std::string stacks;
  for (const Observation& seen : watched.processes) {
    if (seen.end == End::running) stacks += fmt::format("{}:\n{}\n", who(seen), seen.traceback);
  }
  const auto waiting = std::ranges::find_if(watched.processes, [](const Observation& seen) {
    return seen.end == End::running && seen.facts.world > 1 &&
           says(seen.traceback, "distributed_c10d|_engine_run_backward|/parallel/distributed");
  });
  if (watched.stalled && waiting != watched.processes.end()) {
    findings.fails(Requirement::finishes,
                   {Cause::collective_never_completes,
                    fmt::format("{} was still waiting for the other ranks at the time-out, {}.",
                                who(*waiting), when(*waiting)),
                    "Every rank must run the same number of batches, and make the same calls that gather, "
                    "reduce or save."},
                   Outcome::hang);
  } else {
    findings.cannot_judge(
        Requirement::finishes,
        fmt::format(
            "the program was still running at the time-out, {}. Allow it longer with --timeout SECONDS",
            watched.processes.empty() ? "and had not loaded a model" : when(watched.processes.back())));
  }
  findings.judged[Requirement::finishes].traceback = stacks;
}

// A launcher's own last words say less than those of its ranks.
std::string last_error_in(const std::string& output) {
  std::string found = last_lines(output, 1);
  std::string_view rest = output;
  for (std::string line; RE2::FindAndConsume(
           &rest, R"((?m)^(?:\[rank\d+\]: )?((?:\w+\.)*\w+(?:Error|Exception)\b.*))", &line);) {
    if (!says(line, "ChildFailedError|CalledProcessError")) found = line;
  }
  return found;
}

std::string why_no_model(const Watched& watched, const Request& request) {
  if (says(watched.output, too_few_gpus))
    return "the program needs more GPUs than it was shown. Pass --gpus N";
  if (watched.status == 127 && says(watched.output, "^(env: |cannot start )"))
    return fmt::format("there is no program '{}'", request.command.front());
  return fmt::format("the program ended with status {} before it had loaded a model of transformers{}",
                     watched.status.value_or(0),
                     watched.status == 0 && !says(watched.output, "Traceback")
                         ? ""
                         : ": " + first_line(without_quoted_text(last_error_in(watched.output))));
}

// Those of the last process that took a step, and of the others that were launched with it.
std::vector<const Observation*> ranks_with_steps(const Watched& watched) {
  std::map<int, const Observation*> by_rank;
  for (const Observation& seen : watched.processes) {
    if (!seen.steps.empty()) by_rank[seen.facts.rank] = &seen;
  }
  std::vector<const Observation*> ranks;
  for (const auto& [rank, seen] : by_rank) {
    if (seen->facts.world != std::ssize(by_rank)) return {};
    ranks.push_back(seen);
  }
  return ranks;
}

}  // namespace

std::vector<const Observation*> check_ending(const Watched& watched, const Request& request,
                                             Findings& findings) {
  findings.holds(Requirement::finishes);
  const Observation* first = nullptr;
  for (const Observation& seen : watched.processes) {
    const bool has_failed = seen.end == End::raised || seen.end == End::not_followed || seen.end == End::died;
    const auto order = [](const Observation& own) { return std::pair{own.end == End::died, own.end_time}; };
    if (has_failed && (first == nullptr || order(seen) < order(*first))) first = &seen;
  }
  std::vector<const Observation*> ranks = ranks_with_steps(watched);
  const auto cannot = [&](const std::string& why) { findings.cannot_judge(Requirement::finishes, why); };
  if (!watched.unwatched.empty()) {
    cannot(fmt::format(
        "'{}' loads torch without tunefork's observer, as under python -I or env -i, and was stopped",
        first_line(watched.unwatched)));
  } else if (first != nullptr) {
    judge_crash(*first, findings);
  } else if (watched.timed_out) {
    judge_time_out(watched, findings);
  } else if (watched.processes.empty()) {
    cannot(why_no_model(watched, request));
  } else if (ranks.empty()) {
    const bool some_stepped =
        std::ranges::any_of(watched.processes, [](const Observation& seen) { return !seen.steps.empty(); });
    const std::int64_t passes = watched.processes.back().passes;
    cannot(some_stepped ? "not every rank took a step on this machine"
           : passes > 0 ? fmt::format("the program ended after {}, and no optimizer of torch took a step",
                                      counted(passes, "backward pass", "backward passes"))
                        : "the program loaded a model, and ended without training it");
  }
  return ranks;
}

}  // namespace tunefork::audit
