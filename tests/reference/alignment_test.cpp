#include <gmock/gmock.h>

#include "base/enums.h"
#include "base/random.h"
#include "judge/alignment/examples.h"
#include "suites/table.h"
#include "tests/staged_job.h"

namespace tunefork {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;

// The job's first four examples as one micro-batch, under weights that have moved since they were generated.
class Batch {
 public:
  explicit Batch(const AlignmentSettings& settings)
      : staged_(suites::with_objective({.rows = {.count = 4, .ragged = true, .labels = Labels::completion},
                                        .batch = 4,
                                        .alignment = settings})),
        weights(moved(staged_.weights, "policy", 0.01)) {
    const std::vector<Row>& data = staged_.job.materials.data;
    for (const Row& row : data) {
      std::vector<Row>& own = rows_.emplace_back(std::vector{row});
      if (has_pairs(settings.objective)) own.push_back(rejected_row(row));
      if (has_mismatched_rows(settings))
        own.push_back(completed_prompt(prompt_of(row), completion_of(data.at(rows_.size() % data.size()))));
      if (teaches_prompts(settings)) own.push_back(with_every_label(row));
    }
  }

  static Tensors moved(Tensors tensors, const std::string& direction, double distance) {
    for (auto& [name, values] : tensors) {
      Random random(0, direction + name);
      for (double& element : values)
        element += distance * static_cast<double>(random.between(-100, 100)) / 100;
    }
    return tensors;
  }

  // What the objective takes from the whole round is a constant to it.
  std::vector<Term> terms(const Tensors& at) const {
    return terms_of(staged_.job.alignment, scored(at), {scored(weights)});
  }

  Tensors gradients(const Term& term) const {
    Tensors sum;
    for (std::size_t example = 0; example < rows_.size(); ++example) {
      for (std::size_t i = 0; i < rows_[example].size(); ++i)
        add_scaled(sum, staged_.oracle.gradients_from(term.slopes[example][i], weights, rows_[example][i]),
                   1);
    }
    return sum;
  }

 private:
  ScoredBatch scored(const Tensors& at) const {
    const Oracle& oracle = staged_.oracle;
    ScoredBatch batch;
    for (const std::vector<Row>& rows : rows_) {
      const double advantage = batch.size() % 2 == 0 ? 0.7 : -1.2;
      batch.push_back({.target = is_grpo(staged_.job) ? advantage : rows.front().target.front()});
      for (const Row& row : rows) {
        const Values earlier = oracle.token_scores(staged_.weights, row).values;
        batch.back().completions.push_back({oracle.token_scores(at, row), earlier, earlier});
      }
    }
    return batch;
  }

  StagedJob staged_;
  std::vector<std::vector<Row>> rows_;

 public:
  Tensors weights;
};

// But for CISPO and WPO, whose gradients are by definition not those of their losses.
std::vector<AlignmentSettings> every_loss() {
  using enum Alignment;
  std::vector<AlignmentSettings> all{
      {dpo, 0.3, {}, {.sft_weight = 0.5, .tail_weight = 0.4}},
      {orpo},
      {.objective = kto, .kto = {.desirable_weight = 1.5}},
      {.objective = kto, .kto = {.loss = KtoLoss::apo_zero_unpaired}},
      {.objective = reward, .reward = {true, 0.1}},
      {.objective = grpo, .grpo = {.temperature = 0.7, .kl = 0.5, .kl_by_ratio = true, .delta = 1.1}},
      {.objective = grpo, .grpo = {.sequence_level = true, .off_policy_threshold = 0.01}},
      {.objective = grpo, .grpo = {.entropy_share = 0.43, .entropy_bonus = 0.5}}};
  for (const DpoLoss loss : every<DpoLoss>()) all.push_back({.objective = dpo, .dpo = {.loss = loss}});
  for (const Divergence divergence : every<Divergence>())
    all.push_back({.objective = dpo, .dpo = {.divergence = divergence}});
  for (const GrpoLoss loss : every<GrpoLoss>()) {
    if (loss != GrpoLoss::cispo)
      all.push_back({.objective = grpo, .grpo = {.loss = loss, .kl = 0.1, .epsilon = 0.05}});
  }
  return all;
}

TEST(Alignment, GradientsOfEveryLossMatchFiniteDifferences) {
  constexpr double step = 1e-7;
  for (const AlignmentSettings& settings : every_loss()) {
    const Batch batch(settings);
    const std::vector<Term> terms = batch.terms(batch.weights);
    const std::vector<Term> above = batch.terms(Batch::moved(batch.weights, "probe", step));
    const std::vector<Term> below = batch.terms(Batch::moved(batch.weights, "probe", -step));
    Tensors direction = Batch::moved(batch.weights, "probe", 1);
    add_scaled(direction, batch.weights, -1);
    for (std::size_t i = 0; i < terms.size(); ++i) {
      const Tensors gradients = batch.gradients(terms[i]);
      double slope = 0;
      for (const auto& [name, values] : gradients) slope += dot(values, direction.at(name));
      ASSERT_GT(norm(gradients), 0);
      EXPECT_NEAR((above[i].sum - below[i].sum) / (2 * step), slope, 1e-5 * norm(gradients))
          << to_json_text({.alignment = settings});
    }
  }
}

ScoredCompletion completion(const Values& policy, const Values& earlier) {
  return {{policy, Values(policy.size()), Values(policy.size())}, earlier, earlier};
}

Term first_term(const AlignmentSettings& settings, const ScoredExample& example) {
  return terms_of(settings, {example}, {{example}}).front();
}

TEST(Alignment, LossesAreThoseWorkedOutByHand) {
  using enum Alignment;
  const ScoredExample pair{{completion({-1, -2}, {-2, -3}), completion({-4}, {-1})}, 1};
  const auto logistic = [](double x) { return std::log(1 + std::exp(-x)); };
  EXPECT_NEAR(first_term({dpo, 0.1}, pair).sum, logistic(0.1 * (2 - -3)), 1e-12);
  EXPECT_NEAR(first_term({kto, 0.1}, pair).sum, 1 - 1 / (1 + std::exp(-0.1 * 2)),
              1e-12);  // no divergence below 0
  const auto log_odds = [](double logarithm) { return logarithm - std::log(1 - std::exp(logarithm)); };
  EXPECT_NEAR(first_term({orpo, 0.1}, pair).sum, 0.1 * logistic(log_odds(-1.5) - log_odds(-4)), 1e-12);
  EXPECT_NEAR(first_term({reward}, {{completion({2}, {}), completion({0.5}, {})}, 1}).sum, logistic(0.5),
              1e-12);
  // The first token's ratio is beyond the limit, and the second's below 1.
  EXPECT_NEAR(first_term({grpo}, {{completion({-1, -2}, {-2, -1})}, 2}).sum, -2 * (1.2 + std::exp(-1)),
              1e-12);
}

TEST(Alignment, WeightsThatAreConstantsGetNoGradient) {
  const ScoredExample sampled{{completion({-1, -2}, {-2, -1})}, 2};
  const Term cispo = first_term(
      {.objective = Alignment::grpo, .grpo = {.loss = GrpoLoss::cispo, .epsilon_high = 1.5}}, sampled);
  EXPECT_NEAR(cispo.slopes[0][0].values[0], -2 * 1.5, 1e-12);
  EXPECT_NEAR(cispo.slopes[0][0].values[1], -2 * std::exp(-1), 1e-12);
  const ScoredExample pair{{completion({-1}, {-1}), completion({-2}, {-2})}};
  const Term weighted = first_term({Alignment::dpo, 0.1, {}, {.weighted = true}}, pair);
  EXPECT_NEAR(weighted.slopes[0][0].values[0], -0.1 / 2 * std::exp(-3), 1e-12);
}

TEST(Alignment, AnAdvantageIsARewardAmongThoseOfItsPrompt) {
  const std::vector<Rewarded> completions{{{5}, {1, NAN}}, {{5}, {2, 2}}, {{6}, {4, 0}}, {{6}, {4, 0}}};
  EXPECT_THAT(advantages_of({.scaling = RewardScaling::none}, completions, {1, 0.5}),
              ElementsAre(-1, 1, 0, 0));
  const double scaled = 1 / (std::sqrt(2) + 1e-4);
  EXPECT_THAT(advantages_of({}, completions, {1, 0.5}),
              ElementsAre(DoubleNear(-scaled, 1e-12), DoubleNear(scaled, 1e-12), 0, 0));
}

}  // namespace
}  // namespace tunefork
