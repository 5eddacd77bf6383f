// The pace of the learning rate's schedule.
#include <fmt/format.h>

#include <algorithm>

#include "audit/checks/checks.h"

namespace tunefork::audit {
namespace {

const Update& update_of(const StepReading& step) { return step.ranks.front()->updates.front(); }

bool has_no_rate(const StepReading& step) {
  return std::ranges::all_of(update_of(step).groups,
                             [](const ParameterGroup& group) { return group.scheduled_rate == 0.0; });
}

// Whether `length` is that of a whole number of epochs, however their last steps were rounded.
bool spans_epochs(double length, double per_epoch) {
  const double epochs = std::round(length / per_epoch);
  return per_epoch > 0 && epochs >= 1 && length >= epochs * std::floor(per_epoch) &&
         length <= epochs * std::ceil(per_epoch);
}

}  // namespace

void check_schedule(const Reading& reading, Findings& findings) {
  const std::vector<StepReading>& steps = reading.steps;
  const auto fails = [&](Cause cause, const std::string& summary, const char* fix) {
    findings.fails(Requirement::schedule, {cause, summary, fix, {"schedule", "optimizer"}});
  };
  // DeepSpeed's warm-up stays at 0 for two steps.
  if (steps.size() >= 3 && std::ranges::all_of(steps, has_no_rate)) {
    return fails(
        update_of(steps[0]).schedule ? Cause::schedule_too_slow : Cause::weights_do_not_move,
        fmt::format("The learning rate is still 0 in step {}, so nothing is learned.", steps.back().number),
        "Call scheduler.step() after each optimizer.step(), and see that the schedule has a length.");
  }
  if (steps.size() < 2 || steps[1].number != 2) return;
  const std::optional<ScheduleState>& first = update_of(steps[0]).schedule;
  const std::optional<ScheduleState>& second = update_of(steps[1]).schedule;
  if (!first || !second) return;
  findings.holds(Requirement::schedule);

  const auto pace = static_cast<double>(second->position - first->position);
  const auto length = static_cast<double>(second->length);
  const double accumulation = micro_batches(steps[0]);
  const auto& epochs = reading.ranks.front()->epochs;
  const int epoch = steps[0].passes.front().pass->epoch;
  const double batches = epochs.contains(epoch) ? static_cast<double>(epochs.at(epoch).batches) : 0;
  // accelerate's loaders iterate over this rank's share alone.
  const double per_epoch = batches / accumulation;
  if (second->is_deepspeeds && pace > 1) {
    fails(Cause::schedule_too_fast,
          fmt::format("The schedule advances {:g} times for each optimizer step.", pace),
          "DeepSpeed's step() advances it. Leave out your own scheduler.step().");
  } else if (pace == 0 && second->counts_steps && !steps[0].ranks.front()->ends_epoch &&
             (batches == 0 || length >= std::floor(per_epoch))) {
    fails(Cause::schedule_too_slow,
          fmt::format("The schedule is {:g} steps long, and does not advance with the optimizer.", length),
          "Call scheduler.step() after each optimizer.step().");
  } else if (pace > 1 && length > 0 && !spans_epochs(length / pace, per_epoch) &&
             (pace == accumulation ? pace != reading.facts().world || spans_epochs(length, per_epoch)
                                   : spans_epochs(length, per_epoch))) {
    fails(Cause::schedule_too_fast,
          fmt::format("The schedule advances {:g} times for each optimizer step, so its {:g} steps are over "
                      "after {:g}.",
                      pace, length, std::ceil(length / pace)),
          pace == accumulation
              ? "Call scheduler.step() only when the optimizer steps."
              : "A prepared schedule advances once for each process. Multiply its length by their number.");
  } else if (pace > 1) {
    findings.remark(fmt::format(
        "The schedule advances {:g} times for each optimizer step. See that its length allows for that.",
        pace));
  }
}

}  // namespace tunefork::audit
