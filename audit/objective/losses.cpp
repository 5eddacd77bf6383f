#include "audit/objective/losses.h"

#include <algorithm>
#include <ranges>

#include "base/errors.h"

namespace tunefork::audit {
namespace {

bool has(const Causes& mistakes, Cause cause) { return std::ranges::count(mistakes, cause) > 0; }

const StoredTensors& weights_before(const StepReading& step) {
  return step.ranks.front()->updates.front().before;
}

using Terms = std::vector<std::vector<std::vector<Term>>>;  // [micro-batch][rank][term]

// By which one micro-batch's sum of one term enters the step's loss.
double share_of(const Terms& terms, std::size_t round, std::size_t rank, std::size_t term,
                const Causes& mistakes) {
  const bool by_batch =
      has(mistakes, Cause::mean_of_means) || (term > 0 && has(mistakes, Cause::added_loss_mean_of_means));
  const bool by_rank = by_batch || has(mistakes, Cause::rank_mean);
  double count = 0;
  for (std::size_t other = 0; other < terms.size(); ++other) {
    for (std::size_t owner = 0; owner < terms[other].size(); ++owner)
      count += terms[by_batch ? round : other][by_rank ? rank : owner][term].count;
  }
  return count > 0 ? 1 / count : 0;
}

// Of each completion of a micro-batch, in order.
std::vector<TokenScores> weighted_slopes(const std::vector<Term>& terms, const std::vector<double>& shares) {
  std::vector<TokenScores> sums;
  for (std::size_t term = 0; term < terms.size(); ++term) {
    std::size_t index = 0;
    for (const TokenScores& own : std::views::join(terms[term].slopes)) {
      if (term == 0) sums.push_back({Values(own.values.size()), Values(own.entropies.size())});
      sums[index].values += shares[term] * own.values;
      sums[index++].entropies += shares[term] * own.entropies;
    }
  }
  return sums;
}

}  // namespace

Causes suspects_in(const StepExamples& examples, const AskedObjective& asked) {
  const AlignmentSettings& settings = asked.settings;
  const std::size_t ranks = examples.step->ranks.size();
  const bool is_grpo = settings.objective == Alignment::grpo;
  const bool adds_tokens = settings.objective == Alignment::orpo || settings.dpo.sft_weight > 0;
  const bool is_split = examples.rounds.size() * ranks > 1;
  const bool generates_otherwise = is_grpo && settings.grpo.generation_steps > 0 &&
                                   std::cmp_not_equal(settings.grpo.generation_steps, examples.rounds.size());
  Causes suspects;
  for (const auto& [cause, applies] : std::initializer_list<std::pair<Cause, bool>>{
           {Cause::rank_mean, ranks > 1},
           {Cause::added_loss_mean_of_means, is_split && (adds_tokens || settings.grpo.entropy_bonus > 0)},
           {Cause::mean_of_means, examples.rounds.size() > 1},
           {Cause::divided_by_generation_average, generates_otherwise},
           {Cause::divided_by_generation, generates_otherwise},
           {Cause::prompt_trained_on, settings.dpo.sft_weight > 0},
           {Cause::reference_model_trains, has_reference_model(settings)},
           {Cause::old_completions_taken_for_new,
            is_grpo && examples.rounds.front().front().sampled != examples.step},
           {Cause::temperature_ignored, settings.grpo.temperature != 1},
           {Cause::divergence_alpha_flipped, settings.dpo.divergence == Divergence::alpha_divergence}}) {
    if (applies) suspects.push_back(cause);
  }
  return suspects;
}

const TokenScores& StepLoss::scores_of(const Row& row, const StoredTensors& weights, const Scoring& scoring) {
  const auto [answer, is_new] =
      answers_.try_emplace({row.tokens, row.labels, &weights, scoring.temperature, scoring.adapter});
  if (is_new && has_labels(row)) {
    model_.become(facts_, weights);
    answer->second = model_.token_scores({row}, scoring).at(0);
  }
  return answer->second;
}

StepLoss::Scored StepLoss::scored(const Causes& mistakes) {
  const AlignmentSettings& settings = asked_.settings;
  Scored all{.scoring = {examples_.step->attention,
                         has(mistakes, Cause::temperature_ignored) ? 1 : settings.grpo.temperature,
                         settings.dpo.weighted || settings.grpo.entropy_share < 1 ||
                             settings.grpo.entropy_bonus > 0}};
  const Scoring of_reference{all.scoring.attention, all.scoring.temperature, false,
                             facts_.alignment.value().reference_adapter};
  const StoredTensors& policy = weights_before(*examples_.step);
  const auto completion = [&](const Row& row, const StoredTensors& sampler) {
    ScoredCompletion own{scores_of(all.rows.emplace_back(row), policy, all.scoring)};
    own.sampler =
        scores_of(row, has(mistakes, Cause::old_completions_taken_for_new) ? policy : sampler, all.scoring)
            .values;
    if (has(mistakes, Cause::reference_model_trains)) {
      own.reference = own.sampler;
    } else if (has_reference_model(settings)) {
      own.reference =
          asked_.is_reference_free ? Values(own.sampler.size()) : scores_of(row, first_, of_reference).values;
    }
    return own;
  };
  for (const std::vector<MicroBatch>& round : examples_.rounds) {
    all.rounds.emplace_back();
    for (const MicroBatch& batch : round) {
      ScoredBatch& scored = all.rounds.back().emplace_back();
      for (auto [rows, target] : batch.examples) {
        if (teaches_prompts(settings) || has(mistakes, Cause::prompt_trained_on))
          rows.push_back(with_every_label(rows.front()));
        scored.push_back({.target = target});
        for (const Row& row : rows)
          scored.back().completions.push_back(
              completion(row, batch.sampled != nullptr ? weights_before(*batch.sampled) : policy));
      }
    }
  }
  return all;
}

Tensors StepLoss::gradients(const Causes& mistakes) {
  AlignmentSettings settings = asked_.settings;
  if (has(mistakes, Cause::divergence_alpha_flipped)) settings.dpo.alpha = 1 - settings.dpo.alpha;
  const Scored all = scored(mistakes);
  Terms terms;
  for (const std::vector<ScoredBatch>& round : all.rounds) {
    terms.emplace_back();
    for (const ScoredBatch& batch : round) terms.back().push_back(terms_of(settings, batch, round));
  }
  const auto share = [&](std::size_t round, std::size_t rank, std::size_t term) {
    const double generated = examples_.rounds[round][rank].generated_tokens;
    if (term == 0 && has(mistakes, Cause::divided_by_generation)) return 1 / generated;
    if (term == 0 && has(mistakes, Cause::divided_by_generation_average))
      return settings.grpo.generation_steps / generated / static_cast<double>(terms.size());
    return (term == 0 ? asked_.preference_weight : 1) * share_of(terms, round, rank, term, mistakes);
  };

  std::vector<Row> rows;
  std::vector<TokenScores> slopes;
  auto row = all.rows.begin();
  for (std::size_t round = 0; round < terms.size(); ++round) {
    for (std::size_t rank = 0; rank < terms[round].size(); ++rank) {
      std::vector<double> shares;
      for (std::size_t term = 0; term < terms[round][rank].size(); ++term)
        shares.push_back(share(round, rank, term));
      for (TokenScores& own : weighted_slopes(terms[round][rank], shares)) {
        const double size = norm(own.values) + norm(own.entropies);
        if (!std::isfinite(size))
          throw CannotJudge("the loss is not defined for a completion that has no token");
        if (size > 0) {
          rows.push_back(*row);
          slopes.push_back(std::move(own));
        }
        ++row;
      }
    }
  }
  model_.become(facts_, weights_before(*examples_.step));
  return model_.gradients_from(slopes, rows, all.scoring);
}

}  // namespace tunefork::audit
