// Shao et al., "DeepSeekMath", equations 3 and 4, and the variants that GRPOTrainer's guide lists.
#include <algorithm>

#include "reference/objectives/examples.h"

namespace tunefork {
namespace {

// The papers divide by "std" and leave the rest open. TRL takes the sample's deviation, and adds this so that
// a group of equal rewards gives zeros.
constexpr double least_deviation = 1e-4;

struct Spread {
  double mean = 0;
  double deviation = 0;
};

// Of the values that are numbers, among those of one prompt or, without one, among all.
Spread spread_of(const Values& values, const std::vector<Rewarded>& completions, const Tokens* prompt) {
  std::vector<double> kept;
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (!std::isnan(values[i]) && (prompt == nullptr || completions[i].prompt == *prompt))
      kept.push_back(values[i]);
  }
  const Values sample(kept.data(), kept.size());
  const auto count = static_cast<double>(kept.size());
  const double mean = kept.empty() ? NAN : sample.sum() / count;
  return {mean, norm(sample - mean) / std::sqrt(count - 1)};
}

Values centred(const Values& rewards, const std::vector<Rewarded>& completions, RewardScaling scaling) {
  const double overall = spread_of(rewards, completions, nullptr).deviation;
  Values advantages(rewards.size());
  for (std::size_t i = 0; i < rewards.size(); ++i) {
    const auto [mean, deviation] = spread_of(rewards, completions, &completions[i].prompt);
    advantages[i] = rewards[i] - mean;
    if (scaling != RewardScaling::none)
      advantages[i] /= (scaling == RewardScaling::group ? deviation : overall) + least_deviation;
  }
  return advantages;
}

Values or_zero(const Values& values) {
  return values.apply([](double value) { return std::isnan(value) ? 0 : value; });
}

// What the policy gains at each token, before the KL penalty.
Tensor surrogate(const GrpoSettings& settings, const Completion& own, double advantage) {
  const Tensor log_ratios = own.policy - own.sampler;
  // Zheng et al., "Group Sequence Policy Optimization": one ratio for the completion.
  const Tensor ratio =
      settings.sequence_level ? log_ratios.mean().exp().expand_as(log_ratios) : log_ratios.exp();
  const double high = settings.epsilon_high > 0 ? settings.epsilon_high : settings.epsilon;
  if (settings.loss == GrpoLoss::cispo)  // MiniMax-M1, with the limit of Khatri et al., "ScaleRL"
    return ratio.clamp_max(high).detach() * advantage * own.policy;
  if (settings.loss == GrpoLoss::sapo) {  // Gao et al., "Soft Adaptive Policy Optimization"
    const double sharpness = advantage > 0 ? settings.sapo_positive : settings.sapo_negative;
    return (sharpness * (ratio - 1)).sigmoid() * 4 / sharpness * advantage;
  }
  const Tensor capped = settings.delta > 0 ? ratio.clamp_max(settings.delta) : ratio;  // INTELLECT-2
  return (capped * advantage).minimum(ratio.clamp(1 - settings.epsilon, 1 + high) * advantage);
}

// Wang et al., "Beyond the 80/20 Rule": the least entropy of the tokens that train, in a micro-batch.
double entropy_threshold(const GrpoSettings& settings, const std::vector<ScoredBatch>& round) {
  std::vector<double> all;
  for (const ScoredBatch& batch : round) {
    for (const ScoredExample& example : batch)
      std::ranges::copy(example.completions.at(0).policy.entropies, std::back_inserter(all));
  }
  if (settings.entropy_share >= 1 || all.empty()) return -INFINITY;
  // The first tokens of a group have one entropy, and all or none of them train.
  constexpr double rounding = 2e-6;
  return at::tensor(all, at::kDouble).quantile(1 - settings.entropy_share).item<double>() - rounding;
}

Tensor token_losses(const GrpoSettings& settings, const TensorExample& example, const Tensor& trains) {
  const Completion& own = example.chosen();
  // DeepSeek-V3.2, equation 9: a bad completion from which the policy has moved far teaches nothing more.
  const bool is_stale = settings.off_policy_threshold > 0 && example.target < 0 &&
                        (own.sampler - own.policy).mean().item<double>() > settings.off_policy_threshold;
  Tensor losses = -surrogate(settings, own, is_stale ? 0 : example.target) * trains;
  if (settings.kl == 0) return losses;
  const Tensor ratio = (own.reference - own.policy).exp();
  const Tensor divergence = ratio - ratio.log() - 1;
  return losses +
         settings.kl * (settings.kl_by_ratio ? (own.policy - own.sampler).exp() * divergence : divergence);
}

// What a completion's summed loss is multiplied by, and what it adds to the step's divisor.
std::pair<double, double> share_of(const GrpoSettings& settings, double length) {
  switch (settings.loss) {
    case GrpoLoss::grpo:
    case GrpoLoss::sapo: return {1 / std::max(1.0, length), 1};
    case GrpoLoss::dr_grpo: return {1.0 / settings.longest_completion, 1};
    case GrpoLoss::luspo: return {1, 1};
    case GrpoLoss::dapo:
    case GrpoLoss::cispo:
    case GrpoLoss::bnpo: break;
  }
  return {1, length};
}

std::vector<RowLoss> grpo_losses(const AlignmentSettings& all, const std::vector<TensorExample>& examples,
                                 const std::vector<ScoredBatch>& round) {
  const GrpoSettings& settings = all.grpo;
  const double threshold = entropy_threshold(settings, round);
  RowLoss policy{at::zeros({}, at::kDouble)};
  RowLoss bonus = policy;
  for (const TensorExample& example : examples) {
    const Completion& own = example.chosen();
    const auto [factor, count] = share_of(settings, own.length());
    policy.labels += count;
    if (own.length() == 0) continue;
    const Tensor trains = (own.entropies >= threshold).to(at::kDouble);
    policy.sum = policy.sum + factor * token_losses(settings, example, trains).sum();
    bonus = {bonus.sum - settings.entropy_bonus * (own.entropies * trains).sum(),
             bonus.labels + trains.sum().item<double>()};
  }
  // GRPOConfig: "normalization is performed over the local batch only".
  if (settings.loss == GrpoLoss::bnpo) policy = {policy.sum / std::max(1.0, policy.labels), 1};
  return settings.entropy_bonus > 0 ? std::vector{policy, bonus} : std::vector{policy};
}

Keywords grpo_arguments(const Job& job) {
  const GrpoSettings& grpo = job.alignment.grpo;
  Keywords arguments{{"num_generations", group_size(job)},
                     {"max_completion_length", grpo.longest_completion},
                     {"temperature", grpo.temperature},
                     {"beta", grpo.kl}};
  // On completions of one length, the default of every release is the same loss.
  arguments.set_if(grpo.loss != GrpoLoss::dapo || job.rows.ragged || grpo.generates, "loss_type",
                   spelled(grpo.loss));
  arguments.set_if(grpo.generation_steps > 0, "steps_per_generation", grpo.generation_steps);
  arguments.set_if(grpo.iterations > 1, "num_iterations", grpo.iterations);
  arguments.set_if(grpo.generates, "top_k", sampled_among);
  arguments.set_if(grpo.masks_truncated, "mask_truncated_completions", true);
  arguments.set_if(grpo.two_rewards, "reward_weights", reward_weights(grpo));
  arguments.set_if(grpo.normalises_each_reward, "multi_objective_aggregation", "normalize_then_sum");
  arguments.set_if(grpo.scaling == RewardScaling::batch, "scale_rewards", "batch");
  arguments.set_if(grpo.scaling == RewardScaling::none, "scale_rewards", false);
  arguments.set_if(grpo.epsilon != GrpoSettings{}.epsilon, "epsilon", grpo.epsilon);
  arguments.set_if(grpo.epsilon_high > 0, "epsilon_high", grpo.epsilon_high);
  arguments.set_if(grpo.delta > 0, "delta", grpo.delta);
  if (grpo.loss == GrpoLoss::sapo)
    arguments.update(
        {{"sapo_temperature_pos", grpo.sapo_positive}, {"sapo_temperature_neg", grpo.sapo_negative}});
  arguments.set_if(grpo.sequence_level, "importance_sampling_level", "sequence");
  arguments.set_if(grpo.off_policy_threshold > 0, "off_policy_mask_threshold", grpo.off_policy_threshold);
  arguments.set_if(grpo.entropy_share < 1, "top_entropy_quantile", grpo.entropy_share);
  arguments.set_if(grpo.entropy_bonus > 0, "entropy_coef", grpo.entropy_bonus);
  return arguments;
}

}  // namespace

std::vector<double> reward_weights(const GrpoSettings& settings) {
  return settings.two_rewards ? std::vector{1.0, 0.5} : std::vector{1.0};
}

std::vector<double> advantages_of(const GrpoSettings& settings, const std::vector<Rewarded>& completions,
                                  const std::vector<double>& reward_weights) {
  Values total(completions.size());
  std::valarray<bool> unrewarded(true, completions.size());
  for (std::size_t function = 0; function < reward_weights.size(); ++function) {
    Values rewards(completions.size());
    for (std::size_t i = 0; i < completions.size(); ++i) {
      rewards[i] = function < completions[i].rewards.size() ? completions[i].rewards[function] : NAN;
      unrewarded[i] = unrewarded[i] && std::isnan(rewards[i]);
    }
    // Liu et al., "GDPO": each reward is normalised in its group, and their sum over the batch.
    if (settings.normalises_each_reward) rewards = centred(rewards, completions, RewardScaling::group);
    total += reward_weights[function] * or_zero(rewards);
  }
  total[unrewarded] = NAN;
  const auto [mean, deviation] = spread_of(total, completions, nullptr);
  const Values advantages =
      or_zero(settings.normalises_each_reward ? Values((total - mean) / (deviation + least_deviation))
                                              : centred(total, completions, settings.scaling));
  return {std::begin(advantages), std::end(advantages)};
}

AlignmentObjective definitions::grpo() { return {"GRPO", grpo_arguments, grpo_losses}; }

}  // namespace tunefork
