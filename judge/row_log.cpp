#include "judge/row_log.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "base/errors.h"
#include "base/text.h"
#include "judge/alignment/examples.h"
#include "judge/alignment/generations.h"
#include "judge/causes/plans.h"

namespace tunefork {
namespace {

std::vector<Batch> batches_in(const Job& job, const Step& step, int rank) {
  if (is_aligning(job)) return examples_in(job, step, rank);
  std::vector<Batch> batches;
  for (const MicroBatch& seen : step.batches) {
    Batch& batch = batches.emplace_back(Batch{.width = seen.width, .seen = &seen});
    for (const Tokens& tokens : seen.rows) batch.rows.push_back(row_with(job, tokens, rank));
  }
  return batches;
}

// `fed` has each rank's step.
Group group_of(const Job& job, const std::vector<const Step*>& fed) {
  std::vector<std::vector<Batch>> by_replica(replicas(job.layout));
  for (int rank = 0; rank < std::ssize(fed); ++rank) {
    const int own = data_rank_of(job.layout, rank);
    if (rank > 0 && own == data_rank_of(job.layout, rank - 1)) {
      if (std::ranges::equal(fed[rank]->batches, fed[rank - 1]->batches, {}, &MicroBatch::rows,
                             &MicroBatch::rows))
        continue;
      throw Misfed{fmt::format("Ranks {} and {} share the work on one batch, and were fed different rows.",
                               rank - 1, rank),
                   Cause::parts_get_other_rows};
    }
    for (Batch& batch : batches_in(job, *fed[rank], rank))
      by_replica.at(own + batch.seen->replica).push_back(std::move(batch));
  }
  Group group(by_replica.front().size());
  for (std::size_t replica = 0; replica < by_replica.size(); ++replica) {
    if (by_replica[replica].size() != group.size()) {
      throw Misfed{fmt::format("Replica 0 ran {} micro-batches where replica {} ran {}.", group.size(),
                               replica, by_replica[replica].size()),
                   Cause::ranks_out_of_step};
    }
    for (std::size_t i = 0; i < group.size(); ++i) group[i].batches.push_back(by_replica[replica][i]);
  }
  return group;
}

template <class Steps>
std::vector<std::size_t> group_sizes(const Steps& steps) {
  std::vector<std::size_t> sizes;
  for (const auto& group : steps) sizes.push_back(group.size());
  return sizes;
}

// Given that the accumulation groups have the plan's sizes: the first round whose rows are wrong.
std::optional<Misfed> wrong_rows(const Job& job, const RowLog& row_log, const Plan& plan) {
  std::map<int, std::set<int>> seen;  // by epoch
  for (std::size_t step = 0; step < plan.steps.size(); ++step) {
    for (std::size_t i = 0; i < plan.steps[step].size(); ++i) {
      const auto [epoch, index, fetched, ends_fetch, size] = plan.steps[step][i];
      const std::vector<int> rows = rows_of({row_log.steps[step][i]});
      if (std::ssize(rows) != size) {
        return Misfed{fmt::format("A micro-batch of step {} had {} over all ranks, and should have {}.",
                                  step + 1, counted(std::ssize(rows), "row"), size),
                      Cause::wrong_batch_size};
      }
      seen[epoch].insert(rows.begin(), rows.end());
      const int due = std::min(row_count(job), (index + 1) * global_batch(job));
      if (std::ssize(seen[epoch]) != due) {
        return Misfed{fmt::format("By step {}, epoch {} had fed {} different rows, and should have fed {}.",
                                  step + 1, epoch + 1, seen[epoch].size(), due),
                      Cause::rows_repeated};
      }
    }
  }
  return std::nullopt;
}

void link_fetches(RowLog& row_log) {
  std::vector<Round*> together;
  for (Group& group : row_log.steps) {
    for (Round& round : group) {
      together.push_back(&round);
      if (!round.ends_fetch) continue;
      for (Round* member : together) {
        for (const Round* other : together) member->fetch.push_back(other->batches);
      }
      together.clear();
    }
  }
}

int rows_in(const std::vector<PlannedRound>& group) {
  int rows = 0;
  for (const PlannedRound& round : group) rows += round.rows;
  return rows;
}

void plot_rows(const RowLog& row_log, const Plan& right, Findings& findings) {
  for (int step = 0; step < std::max(std::ssize(row_log.steps), std::ssize(right.steps)); ++step) {
    std::optional<int> rows;
    std::optional<int> expected;
    if (step < std::ssize(row_log.steps)) rows = std::ssize(rows_of(row_log.steps[step]));
    if (step < std::ssize(right.steps)) expected = rows_in(right.steps[step]);
    findings.plot_rows(step, rows, expected);
  }
}

std::string wrong_groups(const RowLog& row_log, const Plan& right) {
  int missed = 0;
  for (const auto& group : right.steps) missed += rows_in(group);
  for (const Group& group : row_log.steps) missed -= static_cast<int>(rows_of(group).size());
  const std::string sizes = fmt::format("steps took {} micro-batches, and should take {}.",
                                        group_sizes(row_log.steps), group_sizes(right.steps));
  return missed > 0 ? fmt::format("{} never trained on: {}", counted(missed, "row"), sizes) : "The " + sizes;
}

}  // namespace

int row_with(const Job& job, const Tokens& tokens, int rank) {
  const auto row = std::ranges::find(job.materials.data, tokens, &Row::tokens);
  if (row != job.materials.data.end()) return static_cast<int>(row - job.materials.data.begin());
  Cause cause = Cause::rows_altered;
  const auto is_ended = [](Tokens shorter, const Tokens& longer) {
    shorter.push_back(eos_id);
    return shorter == longer;
  };
  for (const Row& own : is_aligning(job) ? job.materials.data : std::vector<Row>{}) {
    for (const Tokens& due : {own.tokens, rejected_row(own).tokens}) {
      if (job.sft.max_length > 0 && tokens.size() < due.size() &&
          std::equal(tokens.begin(), tokens.end(), due.begin()))
        cause = Cause::completion_cut_away;
      if (is_ended(tokens, due)) cause = Cause::last_token_dropped;
      if (due.back() == eos_id && is_ended(due, tokens)) cause = Cause::end_token_doubled;
    }
  }
  throw Misfed{fmt::format("Rank {} fed the model {}, which is none of the job's rows.", rank, tokens),
               cause};
}

std::optional<RowLog> read_row_log(const Job& job, const Trace& trace, Findings& findings) try {
  const auto group_at = [&](const auto& pick) {
    std::vector<const Step*> fed;
    for (const RankTrace& rank : trace.ranks) fed.push_back(&pick(rank));
    return group_of(job, fed);
  };
  const std::size_t steps = trace.ranks.front().steps.size();
  if (std::ranges::any_of(trace.ranks, [&](const RankTrace& rank) { return rank.steps.size() != steps; })) {
    if (std::ranges::any_of(trace.ranks, [](const RankTrace& rank) { return rank.trainable.empty(); }))
      throw CannotJudge("a rank was not seen to begin training");
    throw Misfed{"The ranks took different numbers of steps.", Cause::ranks_out_of_step};
  }
  for (const RankTrace& rank : trace.ranks) {
    if (std::ranges::any_of(rank.steps,
                            [](const Step& step) { return step.batches.empty() && !step.without_gradients; }))
      throw CannotJudge("a step was taken, and no batch was seen to enter the model");
  }
  RowLog row_log{.planned_steps = static_cast<int>(steps)};
  for (std::size_t step = 0; step < steps; ++step) {
    row_log.steps.push_back(group_at([&](const RankTrace& rank) -> auto& { return rank.steps[step]; }));
  }
  row_log.unstepped = group_at([](const RankTrace& rank) -> auto& { return rank.unstepped; });
  if (is_grpo(job)) read_generations(job, trace, row_log);
  return row_log;
} catch (const Misfed& misfed) {
  findings.fault(misfed.sentence, {misfed.cause});
  return std::nullopt;
}

void check_row_log(const Job& job, RowLog& row_log, bool finished, Findings& findings) {
  if (is_grpo(job)) return check_generations(job, row_log, finished, findings);
  std::vector<Plan> candidates = plans(job);
  if (!finished) {
    if (row_log.steps.empty()) throw CannotJudge("no step was completed");
    for (Plan& plan : candidates) plan.steps.resize(std::min(plan.steps.size(), row_log.steps.size()));
  }
  findings.count(std::ssize(row_log.steps));
  const Plan& right = candidates.front();
  plot_rows(row_log, right, findings);
  const auto plan = std::ranges::find_if(candidates, [&](const Plan& candidate) {
    return group_sizes(candidate.steps) == group_sizes(row_log.steps) && !wrong_rows(job, row_log, candidate);
  });
  if (plan != candidates.begin()) {
    const bool same_groups = group_sizes(right.steps) == group_sizes(row_log.steps);
    const Misfed misfed = same_groups ? *wrong_rows(job, row_log, right)
                                      : Misfed{wrong_groups(row_log, right), Cause::unexplained};
    if (plan == candidates.end()) return findings.fault(misfed.sentence, {misfed.cause});
    findings.explained(misfed.sentence, plan->causes);
  }
  row_log.planned_steps = plan->length;
  for (std::size_t step = 0; step < row_log.steps.size(); ++step) {
    for (std::size_t i = 0; i < row_log.steps[step].size(); ++i) {
      row_log.steps[step][i].fetched = plan->steps[step][i].fetched;
      row_log.steps[step][i].ends_fetch = plan->steps[step][i].ends_fetch;
    }
  }
  link_fetches(row_log);
}

std::vector<int> rows_of(const Group& group) {
  std::vector<int> rows;
  for (const Round& round : group) {
    for (const Batch& batch : round.batches) rows.insert(rows.end(), batch.rows.begin(), batch.rows.end());
  }
  return rows;
}

std::vector<Row> data_of(const Job& job, const std::vector<int>& rows) {
  std::vector<Row> data;
  for (const int row : rows) data.push_back(job.materials.data.at(row));
  return data;
}

}  // namespace tunefork
