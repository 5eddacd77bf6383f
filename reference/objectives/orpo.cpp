// Hong et al., "ORPO: Monolithic Preference Optimization without Reference Model", equations 3 to 7.
#include "reference/objectives/examples.h"

namespace tunefork::definitions {
namespace {

// A completion's probability is the geometric mean of its tokens'.
Tensor log_odds(const Completion& own) {
  const Tensor probability = own.policy.mean().exp();
  return (probability / (1 - probability)).log();
}

std::vector<RowLoss> orpo_losses(const AlignmentSettings& settings, const std::vector<TensorExample>& pairs,
                                 const std::vector<ScoredBatch>&) {
  const auto odds_ratio_loss = [&](const TensorExample& pair) {
    return -settings.beta * at::log_sigmoid(log_odds(pair.chosen()) - log_odds(pair.rejected()));
  };
  return {mean_over(pairs, odds_ratio_loss), supervised_loss(pairs, 1)};
}

}  // namespace

AlignmentObjective orpo() {
  return {"ORPO", [](const Job& job) { return Keywords{{"beta", job.alignment.beta}}; }, orpo_losses};
}

}  // namespace tunefork::definitions
