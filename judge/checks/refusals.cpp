// An error is a refusal only if it is the bad input that brought it about.
#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>

#include "base/errors.h"
#include "judge/causes/crashes.h"
#include "judge/causes/gpu_errors.h"
#include "judge/checks/checks.h"
#include "records/refusal.h"

namespace tunefork {
namespace {

bool holds_bad_input(const Job& job, BadPart part, const MicroBatch& batch) {
  switch (part) {
    case BadPart::token:
      return std::ranges::any_of(
          batch.rows, [&](const Tokens& row) { return std::ranges::count(row, vocabulary(job)) > 0; });
    case BadPart::label: return batch.largest_label >= vocabulary(job);
    case BadPart::label_dtype: return batch.label_dtype == "int32";
    case BadPart::batch: return batch.rows.size() > 1;
    case BadPart::setting: break;
  }
  return true;
}

bool was_fed(const Job& job, BadPart part, const Step& step) {
  return std::ranges::any_of(step.batches,
                             [&](const MicroBatch& batch) { return holds_bad_input(job, part, batch); });
}

// Its arithmetic is for other cases to judge.
bool trains(const Job& job, const Trace& trace) {
  if (!is_finished(trace)) return false;
  const Oracle oracle(job);
  return std::ranges::all_of(trace.ranks, [&](const RankTrace& rank) {
    if (rank.steps.empty()) return false;
    double moved = 0;
    for (const auto& [name, values] : trainable_among(rank, final_weights_of(rank)))
      moved +=
          norm(values - (rank.initial.contains(name) ? widened(rank.initial.at(name)) : oracle.stored(name)));
    return moved > 0 && std::isfinite(moved);
  });
}

}  // namespace

bool looks_refused(const Job& job, const Trace& trace) {
  const std::optional<Refusal> refusal = refusal_of(job);
  if (!refusal || is_finished(trace)) return false;
  const auto updated = [](const RankTrace& rank) {
    return !rank.steps.empty() || rank.unstepped.updates > 0;
  };
  const RankTrace& rank = trace.ranks.at(first_failure_of(trace));
  // These come from a slip in the code, whatever names they mention.
  static const RE2 slip(
      R"(^(Attribute|Key|Name|UnboundLocal|Import|ModuleNotFound)Error\b|^TypeError.* argument)");
  const std::string error = error_of(rank);
  // NCCL's watchdog may see a kernel's assertion first, and aborts the process.
  const bool aborted = rank.ending == Ending::died && error.starts_with("device-side assert");
  return (rank.ending == Ending::raised || aborted) && !RE2::PartialMatch(rank.exception, slip) &&
         RE2::PartialMatch(error, pattern_of(*refusal)) && std::ranges::none_of(trace.ranks, updated);
}

std::string refusal_in_words(const Job& job, const Trace& trace) {
  return fmt::format("Refused {} before any update: {}", refusal_of(job)->what,
                     first_line(error_of(trace.ranks.at(first_failure_of(trace)))));
}

void check_ranks_end(const Job& job, const Trace& trace, Findings& findings) {
  findings.count(std::ssize(trace.ranks));
  for (std::size_t index = 0; index < trace.ranks.size(); ++index) {
    const RankTrace& rank = trace.ranks[index];
    if (rank.ending == Ending::raised || rank.ending == Ending::died) continue;
    if (rank.ending == Ending::finished) {
      findings.fault(fmt::format("Rank {} ended as if it had trained, although rank {} refused {}.", index,
                                 first_failure_of(trace), refusal_of(job)->what),
                     {});
    } else if (job.devices == Devices::cuda && rank.ending == Ending::stopped &&
               !rank.unstepped.batches.empty()) {
      findings.note(
          "NCCL does not tell the other ranks that one has gone, so it is for the launcher to end them.");
    } else {
      findings.ended(Outcome::hang,
                     fmt::format("Rank {} refused {}, and rank {} never ended.", first_failure_of(trace),
                                 refusal_of(job)->what, index),
                     cause_of_hang(job, rank.traceback), rank.traceback);
    }
  }
}

void check_refused(const Job& job, const Trace& trace, const Job& control, const Trace& of_control,
                   Findings& findings) {
  const Refusal refusal = *refusal_of(job);
  const bool reached = refusal.part == BadPart::setting ||
                       was_fed(job, refusal.part, trace.ranks.at(first_failure_of(trace)).unstepped);
  findings.count(2);
  if (reached && trains(control, of_control)) return;
  // If the job crashes without its bad input too, then that crash is the defect.
  const bool crashes_anyway = reached && !is_finished(of_control);
  check_finished(crashes_anyway ? control : job, crashes_anyway ? of_control : trace, findings);
  findings.note(fmt::format(
      "That is no refusal of {}: {}.", refusal.what,
      reached ? "the same job does not train without that either" : "that had not reached the model"));
}

void check_accepted(const Job& job, const Trace& trace, Findings& findings) {
  const Refusal refusal = *refusal_of(job);
  for (const RankTrace& rank : trace.ranks) {
    if (std::ranges::any_of(rank.steps, [&](const Step& step) { return was_fed(job, refusal.part, step); }))
      return findings.fault(fmt::format("The stack trained on {} without an error.", refusal.what),
                            {Cause::bad_id_accepted});
  }
  if (!is_finished(trace)) throw CannotJudge("the job ended on something else");
  findings.fault(fmt::format("The job ended without an error, and {} never reached a step.", refusal.what),
                 {});
}

}  // namespace tunefork
