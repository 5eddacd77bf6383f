#include "judge/causes/plans.h"

#include <algorithm>
#include <utility>

namespace tunefork {
namespace {

struct Mistakes {
  bool floors = false;
  bool crosses = false;
  bool remainder_from_rows = false;
  bool misses_end = false;  // of a stream
};

int rounded_up(int count, int unit) { return (count + unit - 1) / unit; }

int rows_in_round(const Job& job, int index) {
  const int left = row_count(job) - index * global_batch(job);
  const int processes = data_ranks(job.layout);
  if (left >= global_batch(job)) return global_batch(job);
  if (is_dispatched(job)) return rounded_up(left, processes) * processes;
  return processes > 1 && job.loader.even_batches ? global_batch(job) : left;
}

Plan plan_with(const Job& job, const Mistakes& mistakes) {
  const int rounds = batches_per_epoch(job);
  const int size = job.accumulation;
  const int steps_an_epoch = mistakes.floors ? std::max(1, rounds / size) : rounded_up(rounds, size);
  const int steps = job.max_steps > 0 ? job.max_steps : job.epochs * steps_an_epoch;
  // A stream's length is unknown, so a loop reads it again until it has its steps.
  const int epochs = job.loader.iterable ? steps * size : rounded_up(steps, steps_an_epoch);
  const int last_fetch = mistakes.remainder_from_rows ? (row_count(job) - 1) % size + 1 : size;
  const int fed = std::min(rounds, rounds / size * size + last_fetch);

  Plan plan{.length = steps};
  if (mistakes.floors) plan.causes.emplace_back(Cause::epoch_floor);
  if (mistakes.crosses || mistakes.misses_end) plan.causes.emplace_back(Cause::window_crosses_epoch);
  if (mistakes.remainder_from_rows) plan.causes.emplace_back(Cause::last_window_from_row_count);
  std::vector<PlannedRound> group;
  for (int i = 0; i < epochs * fed && std::ssize(plan.steps) < steps; ++i) {
    const int index = i % fed;
    group.push_back({i / fed, index, std::min(size, fed - index / size * size),
                     (index + 1) % size == 0 || index + 1 == fed, rows_in_round(job, index)});
    const bool epoch_ends = index + 1 == rounds && !mistakes.misses_end;
    const bool closes = mistakes.crosses
                            ? (i + 1) % size == 0 || (epoch_ends && rounds <= size && !job.loader.iterable)
                            : (index + 1) % size == 0 || epoch_ends;
    if (closes) plan.steps.push_back(std::exchange(group, {}));
  }
  return plan;
}

}  // namespace

std::vector<Plan> plans(const Job& job) {
  std::vector<Plan> all;
  for (const unsigned bits : {0, 1, 2, 4, 3, 5, 6, 7})
    all.push_back(plan_with(job, {(bits & 1U) != 0, (bits & 2U) != 0, (bits & 4U) != 0}));
  if (job.loader.iterable) all.push_back(plan_with(job, {.misses_end = true}));
  if (job.loader.drop_last) {
    Job keeping = job;
    keeping.loader.drop_last = false;
    for (Plan& plan : plans(keeping))
      all.emplace_back(std::move(plan)).causes.emplace_back(Cause::drop_last_ignored);
  }
  return all;
}

}  // namespace tunefork
