#include "judge/alignment/generations.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/errors.h"
#include "base/text.h"
#include "fixtures/alignment.h"
#include "judge/alignment/examples.h"
#include "judge/checks/checks.h"

namespace tunefork {
namespace {

std::vector<Row> rows_in(const Job& job, const Generated& generated) {
  std::vector<Row> rows;
  for (std::size_t i = 0; i < generated.prompts.size(); ++i) {
    Tokens completion = generated.continuations.at(i);
    if (const auto end = std::ranges::find(completion, eos_id); end != completion.end())
      completion.erase(end + 1, completion.end());
    rows.push_back(completed_prompt(generated.prompts[i], completion));
    rows.back().target = rewards_for(job.alignment.grpo, completion);
  }
  return rows;
}

void check_groups(const Job& job, const RowLog& row_log) {
  std::map<Tokens, int> epochs;  // in which each prompt has come
  std::size_t groups = 0;
  for (const Generation& generation : row_log.generations) {
    std::map<Tokens, int> sizes;
    for (const Row& row : data_of(job, generation.rows)) ++sizes[prompt_of(row)];
    for (const auto& [prompt, size] : sizes) {
      if (size != group_size(job))
        throw Misfed{fmt::format("In step {}, a prompt gets {}, and should get {}.", generation.step + 1,
                                 counted(size, "completion"), group_size(job)),
                     Cause::group_incomplete};
      if (epochs[prompt]++ > static_cast<int>(groups++) / (row_count(job) / group_size(job)))
        throw Misfed{
            fmt::format("In step {}, a prompt comes again before its epoch is over.", generation.step + 1),
            Cause::rows_repeated};
    }
  }
}

void check_use(const Job& job, const RowLog& row_log, int index) {
  const Generation& generation = row_log.generations[index];
  std::multiset<int> due;
  for (int iteration = 0; iteration < job.alignment.grpo.iterations; ++iteration) {
    for (const int row : generation.rows) due.insert(as_fed(job, row));
  }
  std::multiset<int> trained;
  for (const Group& group : row_log.steps) {
    for (const Round& round : group) {
      for (const Batch& batch : round.batches) {
        if (batch.generation == index) trained.insert(batch.rows.begin(), batch.rows.end());
      }
    }
  }
  const bool is_last = index + 1 == std::ssize(row_log.generations);  // the run may end before it is used up
  if (is_last ? !std::ranges::includes(due, trained) : due != trained)
    throw Misfed{fmt::format("The completions from step {} are not each trained on {}.", generation.step + 1,
                             counted(job.alignment.grpo.iterations, "time")),
                 Cause::rows_repeated};
  // Without the setting, older releases generate for one micro-batch at a time.
  const int asked = generation_steps(job) * global_batch(job);
  if (job.alignment.grpo.generation_steps > 0 && std::ssize(generation.rows) != asked)
    throw Misfed{fmt::format("Step {} generates {}, and should generate {}.", generation.step + 1,
                             counted(std::ssize(generation.rows), "completion"), asked),
                 Cause::wrong_batch_size};
}

void check_steps(const Job& job, const RowLog& row_log, bool finished, Findings& findings) {
  const int rounds_an_epoch = batches_per_epoch(job);
  for (int step = 0; step < std::ssize(row_log.steps); ++step) {
    const int left = rounds_an_epoch - step % steps_per_epoch(job) * job.accumulation;
    const int due = std::min(job.accumulation, left) * global_batch(job);
    const int rows = static_cast<int>(rows_of(row_log.steps[step]).size());
    findings.plot_rows(step, rows, due);
    if (rows != due)
      throw Misfed{fmt::format("Step {} trains on {}, and should train on {}.", step + 1,
                               counted(rows, "completion"), due),
                   Cause::wrong_batch_size};
  }
  if (finished && std::ssize(row_log.steps) != total_steps(job))
    throw Misfed{fmt::format("It takes {}, and should take {}.", counted(std::ssize(row_log.steps), "step"),
                             total_steps(job)),
                 Cause::unexplained};
}

}  // namespace

Job with_sampled_rows(Job job, const Trace& trace) {
  if (!job.alignment.grpo.generates) return job;
  std::set<Tokens> prompts;
  for (const Row& row : job.materials.data) prompts.insert(prompt_of(row));
  for (const RankTrace& rank : trace.ranks) {
    for (const Step& step : rank.steps) {
      for (const Generated& generated : step.generated) {
        std::ranges::copy_if(rows_in(job, generated), std::back_inserter(job.materials.data),
                             [&](const Row& row) { return prompts.contains(prompt_of(row)); });
      }
    }
  }
  return job;
}

void read_generations(const Job& job, const Trace& trace, RowLog& row_log) {
  for (int step = 0; step < std::ssize(row_log.steps); ++step) {
    const std::vector<Generated>& calls = trace.ranks.front().steps[step].generated;
    std::size_t call = 0;
    for (int round = 0; round < std::ssize(row_log.steps[step]); ++round) {
      for (; call < calls.size() && calls[call].after_batches <= round; ++call) {
        Generation& generation = row_log.generations.emplace_back(Generation{step});
        for (int rank = 0; rank < std::ssize(trace.ranks); ++rank) {
          const std::vector<Generated>& own = trace.ranks[rank].steps[step].generated;
          if (own.size() != calls.size())
            throw Misfed{"The ranks generated at different times.", Cause::ranks_out_of_step};
          for (const Row& row : rows_in(job, own[call]))
            generation.rows.push_back(row_with(job, row.tokens, rank));
        }
      }
      if (row_log.generations.empty()) throw CannotJudge("the model was not seen to generate");
      for (Batch& batch : row_log.steps[step][round].batches)
        batch.generation = static_cast<int>(row_log.generations.size()) - 1;
    }
  }
}

double tokens_in(const Job& job, const Generation& generation, bool masked_too) {
  std::size_t tokens = 0;
  for (const Row& row : data_of(job, generation.rows))
    tokens += is_masked(job, row) && !masked_too ? 0 : completion_of(row).size();
  return static_cast<double>(tokens);
}

void check_generations(const Job& job, RowLog& row_log, bool finished, Findings& findings) try {
  if (!finished && row_log.steps.empty()) throw CannotJudge("no step was completed");
  findings.count(std::ssize(row_log.steps));
  row_log.planned_steps = total_steps(job);
  check_steps(job, row_log, finished, findings);
  check_groups(job, row_log);
  for (int index = 0; index < std::ssize(row_log.generations); ++index) check_use(job, row_log, index);
} catch (const Misfed& misfed) {
  findings.fault(misfed.sentence, {misfed.cause});
}

void check_sampling(const Job& job, const Trace& trace, const RowLog& row_log, const Oracle& oracle,
                    Findings& findings) {
  bool is_greedy = true;
  double surprise = 0;  // of always drawing the likeliest token, at the least
  for (const Generation& generation : row_log.generations) {
    const Tensors weights = weights_before(trace.ranks.front(), generation.step);
    for (const Row& row : data_of(job, generation.rows)) {
      const Values logits = oracle.logits(weights, row);
      const std::size_t width = vocabulary(job);
      for (std::size_t place = prompt_of(row).size(); place < row.tokens.size(); ++place) {
        const Values own = logits[std::slice((place - 1) * width, width, 1)];
        const double beyond = own[row.tokens[place]] + tolerances_of(job).relative * std::abs(own).max();
        const auto likelier = std::ranges::count_if(own, [&](double logit) { return logit > beyond; });
        findings.count(1);
        Values sorted = own;
        std::ranges::sort(sorted, std::greater());
        is_greedy = is_greedy && likelier == 0;
        surprise += std::log1p(std::exp((sorted[1] - sorted[0]) / job.alignment.grpo.temperature));
        if (likelier >= sampled_among)
          return findings.fault(
              fmt::format(
                  "In step {}, the model is to sample among its {} likeliest tokens, and samples number {}.",
                  generation.step + 1, sampled_among, likelier + 1),
              {Cause::samples_off_policy});
      }
    }
  }
  if (is_greedy && surprise > beyond_chance)
    findings.fault("The model is to sample, and always takes its likeliest token.",
                   {Cause::sampling_is_greedy});
}

}  // namespace tunefork
