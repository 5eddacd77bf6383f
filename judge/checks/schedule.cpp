// Did each step make one update, at the scheduled rate, unless its gradients overflowed?
#include <fmt/format.h>

#include <algorithm>

#include "base/errors.h"
#include "base/text.h"
#include "judge/checks/checks.h"
#include "judge/checks/deepspeed_rate.h"

namespace tunefork {
namespace {

double due_rate(const Job& job, double updates) {
  return job.sharding.own_schedule ? deepspeed_rate(job, updates) : scheduled_rate(job, updates);
}

// The first step whose rate is not that of a schedule which advances `pace` times an update.
std::optional<int> first_wrong_rate(const Job& job, const RankTrace& rank, double pace,
                                    bool counts_overflows = false) {
  int updates = 0;
  for (int step = 0; step < std::ssize(rank.steps); ++step) {
    if (counts_overflows && rank.steps[step].overflowed) ++updates;
    if (!makes_update(rank.steps[step])) continue;
    if (!(std::abs(rank.steps[step].rate - due_rate(job, pace * updates++)) <=
          rate_relative * job.optimizer.rate))
      return step;
  }
  return std::nullopt;
}

void check_rates(const Job& job, const RankTrace& rank, Findings& findings) {
  const std::optional<int> step = first_wrong_rate(job, rank, 1);
  if (!step) return;
  const auto updates = std::count_if(rank.steps.begin(), rank.steps.begin() + *step, makes_update);
  const double due = due_rate(job, static_cast<double>(updates));
  const bool too_fast =
      !first_wrong_rate(job, rank, ranks(job.layout)) || !first_wrong_rate(job, rank, job.accumulation);
  const bool too_slow = !first_wrong_rate(job, rank, 1.0 / ranks(job.layout));
  findings.measure(std::abs(rank.steps[*step].rate - due) / job.optimizer.rate);
  findings.fault(fmt::format("Step {} has a learning rate of {:.6g}, and should have {:.6g}.", *step + 1,
                             rank.steps[*step].rate, due),
                 {!first_wrong_rate(job, rank, 1, true) ? Cause::overflow_advances_schedule
                  : too_fast                            ? Cause::schedule_too_fast
                  : too_slow                            ? Cause::schedule_too_slow
                                                        : Cause::schedule_wrong});
}

void check_update_counts(const Job& job, const RankTrace& rank, Findings& findings) {
  for (std::size_t step = 0; step < rank.steps.size(); ++step) {
    const Step& taken = rank.steps[step];
    if (taken.overflowed ? job.numerics.precision == Precision::fp16_autocast : taken.updates == 1) continue;
    const bool unseen = !taken.overflowed && taken.updates == 0 &&
                        (job.watch == Watch::final_weights ? std::ranges::none_of(rank.steps, makes_update)
                                                           : norm(update_in(rank, step)) > 0);
    if (unseen) throw CannotJudge(fmt::format("no optimizer was seen to run in step {}", step + 1));
    findings.fault(
        fmt::format("Step {} made {}.", step + 1, counted(taken.overflowed ? 0 : taken.updates, "update")),
        {Cause::steps_and_updates_differ});
  }
  // Weights that are not finite have moved, and overflow for that reason.
  const auto is_skipped = [](const Step& step) {
    return step.overflowed && std::isfinite(norm(widened(step.weights)));
  };
  if (std::ranges::all_of(rank.steps, is_skipped))
    findings.fault("Every step was skipped as an overflow.", {Cause::weights_do_not_move});
}

// The sum of the ranks' peaks, which bounds their summed gradient. Not finite if any rank's is not.
double peak_gradient(const Trace& trace, std::size_t step) {
  double peak = 0;
  for (const RankTrace& rank : trace.ranks) {
    const std::optional<double>& own = rank.steps.at(step).effects.peak_gradient;
    if (!own) throw CannotJudge(fmt::format("the scaled gradients of step {} were not recorded", step + 1));
    peak += *own;
  }
  return peak;
}

}  // namespace

void check_schedule(const Job& job, const Trace& trace, int planned_steps, Findings& findings) {
  Job stretched = job;
  stretched.max_steps = planned_steps;
  for (const RankTrace& rank : trace.ranks) {
    findings.count(std::ssize(steps_of(job, rank)));
    check_update_counts(job, rank, findings);
    if (first_wrong_rate(stretched, rank, 1)) check_rates(job, rank, findings);
  }
}

void check_loss_scaling(const Job& job, const Trace& trace, Findings& findings) {
  constexpr double largest_fp16 = 65504;
  for (std::size_t step = 0; step < steps_of(job, trace.ranks.front()).size(); ++step) {
    const double peak = peak_gradient(trace, step);
    // DeepSpeed sums micro-batches and ranks in fp16, after the gradients were seen.
    const bool may_overflow = !std::isfinite(peak) || (is_zero(job.layout) && peak >= largest_fp16);
    findings.count(1);
    for (const RankTrace& rank : trace.ranks) {
      const bool skipped = rank.steps[step].overflowed;
      if (!skipped && !std::isfinite(peak))
        findings.fault(fmt::format("Step {} overflowed and was not skipped.", step + 1),
                       {Cause::overflow_not_skipped});
      if (skipped && !may_overflow)
        findings.fault(fmt::format("Step {} was skipped, although its gradients are finite.", step + 1),
                       {Cause::steps_and_updates_differ});
    }
    if (job.numerics.overflow && step == 0 && !may_overflow)
      findings.fault("A loss scale that fp16 cannot hold did not overflow, so it is not applied.",
                     {Cause::setting_ignored});
  }
}

}  // namespace tunefork
