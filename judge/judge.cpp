#include "judge/judge.h"

#include <fmt/format.h>

#include "judge/checks.h"
#include "records/errors.h"

namespace tunefork {
namespace {

bool is_resumed(const Job& job) { return job.sequel == Sequel::resume || job.sequel == Sequel::resume_rows; }

std::string check_training(const Job& job, const Trace& trace, const OwnModel& own_model,
                           Findings& findings) {
  const Oracle oracle(job, trace.ranks.front().initial, own_model);
  if (!check_start(job, trace, oracle, findings)) return {};
  std::optional<Ledger> ledger = read_ledger(job, trace, findings);
  if (!ledger) return {};
  check_ledger(job, *ledger, findings);
  check_schedule(job, trace, findings);
  if (job.watch == Watch::final_weights) {
    check_final_weights(job, trace, *ledger, oracle, findings);
  } else {
    check_gradients(job, trace, *ledger, oracle, findings);
    check_updates(job, trace, findings);
  }
  // Ranks that were each wrong have been reported, and may well differ.
  if (findings.clean()) check_agreement(trace, findings);
  if (findings.clean() && job.evaluation_step > 0) check_last_evaluation(job, trace, oracle, findings);
  for (int rank = 0; rank < std::ssize(trace.ranks); ++rank)
    check_frozen(job, trace.ranks[rank].final, rank, oracle, findings);
  if (has_own_oracle(job)) {
    findings.note(
        "The oracle is the stack's own model, so this says nothing about its forward pass or pooling.");
    return "Consistent with itself: the gradients are those of its own model, run one row at a time.";
  }
  return fmt::format("The ledger and the {} of {} match the reference.",
                     job.watch == Watch::final_weights ? "final weights" : "gradients and updates",
                     counted(std::ssize(ledger->steps), "step"));
}

// Returns what a pass would mean.
std::string check(const Job& job, const Trace& trace, const OwnModel& own_model, Findings& findings) {
  if (job.task == Task::copy || job.task == Task::collect || job.task == Task::collect_natively) {
    check_fabric(job, trace, findings);
    return "Everything arrived as it was sent.";
  }
  check_engagement(job, trace, findings);
  if (!findings.clean()) return {};
  if (job.task != Task::train) {
    check_evaluation(job, trace, Oracle(job), findings);
    return "Every row was scored once, in order, as the reference scores it.";
  }
  // Other ranks accumulate differently, so only a run that is right can be their measure.
  if (job.resume_devices > 0 || (!is_resumed(job) && job.sequel != Sequel::reseed))
    return check_training(job, trace, own_model, findings);
  findings.count(std::ssize(trace.ranks.front().steps));
  return "The uninterrupted run ended.";
}

template <class Check>
Verdict verdict_on(const Job& job, const Trace& trace, const Check& check_finished) try {
  const int expected = job.task == Task::collect_natively ? 1 : ranks(job.layout);
  if (std::ssize(trace.ranks) != expected)
    throw CannotJudge(fmt::format("{} of {} ranks reported", trace.ranks.size(), expected));
  if (std::optional<Verdict> ended = judge_ending(job, trace)) return *ended;
  Findings findings;
  const std::string passed = check_finished(findings);
  return findings.verdict(passed);
} catch (const std::exception& error) {
  const std::string reason = error.what();
  return {.outcome = Outcome::error,
          .summary = fmt::format("Cannot judge: {}.", reason.substr(0, reason.find('\n')))};
}

}  // namespace

Verdict judge(const Job& job, const Trace& trace, const OwnModel& own_model) {
  return verdict_on(job, trace, [&](Findings& findings) { return check(job, trace, own_model, findings); });
}

Verdict judge_sequel(const Job& job, const Trace& first, const Job& sequel, const Trace& second) {
  return verdict_on(sequel, second, [&](Findings& findings) -> std::string {
    if (job.sequel == Sequel::reseed) {
      check_reshuffled(job, first, second, findings);
      return "Each epoch and each seed has an order of its own.";
    }
    if (!is_resumed(job)) {
      check_reloaded(job, first, second, findings);
      return "Training matches the reference, and so does the saved model in a new process.";
    }
    check_engagement(sequel, second, findings);
    if (findings.clean()) check_resumed(job, first, sequel, second, findings);
    return job.sequel == Sequel::resume
               ? "The resumed run equals the uninterrupted one."
               : "The resumed run feeds the same rows to the same steps as the uninterrupted one.";
  });
}

}  // namespace tunefork
