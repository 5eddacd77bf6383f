// A reward model by Bradley and Terry, with the margin of Touvron et al., "Llama 2", equation 2, and the pull
// toward zero of Eisenstein et al., "Helping or Herding?", equation 2.
#include "reference/objectives/examples.h"

namespace tunefork::definitions {
namespace {

std::vector<RowLoss> reward_losses(const AlignmentSettings& settings, const std::vector<TensorExample>& pairs,
                                   const std::vector<ScoredBatch>&) {
  return {mean_over(pairs, [&](const TensorExample& pair) {
    const Tensor won = pair.chosen().policy.sum();
    const Tensor lost = pair.rejected().policy.sum();
    return settings.reward.centering * (won + lost).square() - at::log_sigmoid(won - lost - pair.target);
  })};
}

Keywords reward_arguments(const Job& job) {
  const double centering = job.alignment.reward.centering;
  Keywords arguments;
  arguments.set_if(centering > 0, "center_rewards_coefficient", centering);
  return arguments;
}

}  // namespace

AlignmentObjective reward() { return {"Reward", reward_arguments, reward_losses}; }

}  // namespace tunefork::definitions
