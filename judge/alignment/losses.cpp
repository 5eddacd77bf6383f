#include "judge/alignment/losses.h"

#include <algorithm>
#include <numeric>

#include "base/errors.h"
#include "judge/alignment/examples.h"
#include "judge/alignment/misreadings.h"
#include "reference/model.h"

namespace tunefork {
namespace {

class StepLosses {
 public:
  StepLosses(const Job& job, const RowLog& row_log, const Oracle& oracle, int step,
             const WeightsBefore& weights_before, const Misreading& misreading)
      : job_(job),
        row_log_(row_log),
        oracle_(oracle),
        step_(step),
        weights_before_(weights_before),
        misreading_(misreading),
        weights_(weights_before(step)) {}

  std::vector<StepScores> scores() const {
    std::vector<StepScores> by_term;
    for (const Round& round : row_log_.steps.at(step_)) {
      std::vector<ScoredBatch> scored;
      for (const Batch& batch : round.batches) scored.push_back(scored_batch(batch));
      for (std::size_t replica = 0; replica < scored.size(); ++replica) {
        std::vector<std::size_t> prompts;
        for (const Row& row : data_of(job_, round.batches[replica].rows))
          prompts.push_back(prompt_of(row).size());
        const std::vector<Term> terms =
            misread_terms(job_.alignment, scored[replica], heard_among(round, scored), prompts, misreading_);
        by_term.resize(terms.size());
        for (std::size_t i = 0; i < terms.size(); ++i) {
          if (replica == 0) by_term[i].emplace_back();
          by_term[i].back().push_back(score_of(terms[i], round.batches[replica]));
        }
      }
    }
    return by_term;
  }

 private:
  // accelerate takes a gathered number for one row's, and drops those beyond the rows that the data set had
  // left.
  std::vector<ScoredBatch> heard_among(const Round& round, std::vector<ScoredBatch> scored) const {
    const std::size_t left = row_count(job_) % global_batch(job_);
    const bool ends_epoch = (row_log_.steps_before + step_ + 1) % steps_per_epoch(job_) == 0 &&
                            &round == &row_log_.steps[step_].back();
    if (misreading_.last_ranks_dropped && ends_epoch && left > 0)
      scored.resize(std::min(scored.size(), left));
    return scored;
  }

  // In the order of ScoredExample::completions.
  std::vector<Row> rows_of(const Batch& batch, std::size_t index) const {
    std::vector<Row> rows{job_.materials.data.at(batch.rows[index])};
    if (has_pairs(job_.alignment.objective)) rows.push_back(rejected_row(rows.front()));
    if (has_mismatched_rows(job_.alignment)) rows.push_back(batch.mismatched.at(index));
    if (teaches_prompts(job_.alignment) || misreading_.ignores_mask)
      rows.push_back(with_every_label(rows.front()));
    if (misreading_.prompt_padding_counts) {
      rows.front().positions.resize(rows.front().tokens.size());
      std::iota(rows.front().positions.begin(), rows.front().positions.end(),
                batch.seen->offsets.at(index).column);
    }
    return rows;
  }

  // After a forward pass of FSDP1 that no backward pass follows.
  bool stays_gathered(const std::string& name) const {
    const bool keeps_layers = job_.sharding.shard == Shard::gradients_only && job_.sharding.by_launcher;
    return keeps_layers || job_.sharding.wrap == Wrap::whole_model ||
           !name.starts_with(model_of(job_.shape).anatomy.layers);
  }

  // Where it differs from the stored model, before that step.
  Tensors reference_weights(int step) const {
    const ReferenceModel& reference = job_.alignment.reference;
    Tensors weights;
    if (reference.given) {
      const std::string head =
          job_.shape.tied ? model_of(job_.shape).anatomy.embedding + ".weight" : "lm_head.weight";
      weights[head] = given_head_factor * oracle_.stored(head);
    }
    // Gorbatovski et al., "Learn Your Reference Model for Real Good Alignment": the soft update.
    for (int taken = 1; reference.sync_steps > 0 && taken <= step; ++taken) {
      if ((row_log_.steps_before + taken) % reference.sync_steps != 0) continue;
      for (const auto& [name, policy] : weights_before_(taken)) {
        if (misreading_.gathered_reference_stays && stays_gathered(name)) continue;
        Values& own = weights.try_emplace(name, oracle_.stored(name)).first->second;
        own += reference.sync_share * (policy - own);
      }
    }
    return weights;
  }

  std::map<int, double> advantages_in(const Generation& generation) const {
    std::vector<Rewarded> completions;
    for (const Row& row : data_of(job_, generation.rows)) completions.push_back({prompt_of(row), row.target});
    const GrpoSettings& settings = job_.alignment.grpo;
    const std::vector<double> advantages = advantages_of(settings, completions, reward_weights(settings));
    std::map<int, double> by_row;
    for (std::size_t i = 0; i < advantages.size(); ++i) by_row[generation.rows[i]] = advantages[i];
    return by_row;
  }

  ScoredBatch scored_batch(const Batch& batch) const {
    // GRPO asks the reference model, and the policy as its sampler, when it generates.
    const int asked = is_grpo(job_) ? row_log_.generations.at(batch.generation).step : step_;
    const Tensors reference = reference_weights(asked);
    const auto advantages =
        is_grpo(job_) ? advantages_in(row_log_.generations[batch.generation]) : std::map<int, double>{};
    ScoredBatch scored;
    for (std::size_t index = 0; index < batch.rows.size(); ++index) {
      const std::vector<Row> rows = rows_of(batch, index);
      if (is_masked(job_, rows.front())) {
        scored.push_back({{{}}});
        continue;
      }
      if (is_grpo(job_) && !advantages.contains(batch.rows[index]))
        throw CannotJudge("a completion is trained on that was not just generated");
      ScoredExample& example = scored.emplace_back(ScoredExample{
          .target = is_grpo(job_) ? advantages.at(batch.rows[index]) : rows.front().target.front()});
      for (const Row& row : rows) {
        ScoredCompletion& own =
            example.completions.emplace_back(oracle_.token_scores(weights_, row, misreading_));
        own.sampler = asked == step_ || misreading_.sampler_is_policy
                          ? own.policy.values
                          : oracle_.token_scores(weights_before_(asked), row, misreading_).values;
        if (has_reference_model(job_.alignment))
          own.reference = misreading_.reference_is_policy
                              ? own.sampler
                              : oracle_.reference_scores(reference, row, misreading_);
      }
    }
    return scored;
  }

  Score score_of(const Term& term, const Batch& batch) const {
    Score score{term.sum, term.count};
    for (std::size_t index = 0; index < batch.rows.size(); ++index) {
      const std::vector<Row> rows = rows_of(batch, index);
      for (std::size_t i = 0; i < term.slopes[index].size(); ++i) {
        const TokenScores& slopes = term.slopes[index][i];
        if (norm(slopes.values) != 0 || norm(slopes.entropies) != 0)
          add_scaled(score.gradients, oracle_.gradients_from(slopes, weights_, rows[i], misreading_), 1);
      }
    }
    return score;
  }

  const Job& job_;
  const RowLog& row_log_;
  const Oracle& oracle_;
  int step_;
  const WeightsBefore& weights_before_;
  Misreading misreading_;
  Tensors weights_;
};

}  // namespace

std::vector<StepScores> alignment_scores(const Job& job, const RowLog& row_log, const Oracle& oracle,
                                         int step, const WeightsBefore& weights_before,
                                         const Misreading& misreading) {
  return StepLosses(job, row_log, oracle, step, weights_before, misreading).scores();
}

}  // namespace tunefork
