// Rafailov et al., "Direct Preference Optimization", and the losses that DPOTrainer's guide lists beside it.
#include "reference/objectives/examples.h"

namespace tunefork::definitions {
namespace {

// Liu et al., "Length Desensitization in Direct Preference Optimization": the tokens beyond the shorter
// completion's length count less.
Tensor log_ratio(const DpoSettings& settings, const TensorExample& pair, const Completion& own) {
  const std::int64_t shared = std::min(pair.chosen().policy.size(0), pair.rejected().policy.size(0));
  const Tensor ratios = own.policy - own.reference;
  return ratios.slice(0, 0, shared).sum() + settings.tail_weight * ratios.slice(0, shared).sum();
}

// Wang et al., "Beyond Reverse KL", table 1: the derivative of the divergence's f, at the ratio.
Tensor implicit_reward(const DpoSettings& settings, const Tensor& logarithm) {
  const Tensor ratio = logarithm.exp();
  switch (settings.divergence) {
    case Divergence::reverse_kl: break;
    case Divergence::forward_kl: return -1 / ratio;
    case Divergence::js_divergence: return (2 * ratio / (1 + ratio)).log();
    case Divergence::alpha_divergence: return (1 - ratio.pow(-settings.alpha)) / settings.alpha;
  }
  return logarithm;
}

Tensor pair_loss(const DpoSettings& settings, double beta, const TensorExample& pair) {
  const Tensor won = implicit_reward(settings, log_ratio(settings, pair, pair.chosen()));
  const Tensor lost = implicit_reward(settings, log_ratio(settings, pair, pair.rejected()));
  const Tensor margin = beta * (won - lost);
  const Tensor gap_a_token = won / pair.chosen().length() - lost / pair.rejected().length();
  const auto logistic = [](const Tensor& x) { return -at::log_sigmoid(x); };
  const double flipped = settings.label_smoothing;
  switch (settings.loss) {
    case DpoLoss::sigmoid: break;
    case DpoLoss::hinge:
      return (1 - margin).clamp_min(0);  // Liu et al., "Statistical Rejection Sampling"
    // Azar et al., equation 17, on means over tokens, which its authors have told TRL that they used.
    case DpoLoss::ipo: return (gap_a_token - 1 / (2 * beta)).square();
    case DpoLoss::robust:  // Chowdhury et al., "Provably Robust DPO"
      return ((1 - flipped) * logistic(margin) - flipped * logistic(-margin)) / (1 - 2 * flipped);
    case DpoLoss::exo_pair: {  // Ji et al., equation 16: the KL divergence from the smoothed preference
      const Tensor preferred = margin.sigmoid();
      return preferred * (preferred / (1 - flipped)).log() +
             (1 - preferred) * ((1 - preferred) / flipped).log();
    }
    case DpoLoss::nca_pair:  // Chen et al., "Noise Contrastive Alignment"
      return logistic(beta * won) + (logistic(-beta * won) + logistic(-beta * lost)) / 2;
    case DpoLoss::sppo_hard:  // Wu et al., "Self-Play Preference Optimization"
      return (won - 1 / (2 * beta)).square() + (lost + 1 / (2 * beta)).square();
    // D'Oosterlinck et al., "Anchored Preference Optimization"
    case DpoLoss::apo_zero: return (-beta * won).sigmoid() + (beta * lost).sigmoid();
    case DpoLoss::apo_down: return (beta * won).sigmoid() + (-margin).sigmoid();
    case DpoLoss::discopop: {  // Lu et al., "Discovering Preference Optimization Algorithms"
      const Tensor blend = (margin / settings.discopop_tau).sigmoid();
      return (1 - blend) * logistic(margin) + blend * (-margin).exp();
    }
    case DpoLoss::sigmoid_norm: return logistic(beta * gap_a_token);
  }
  return logistic(margin);
}

// Zhou et al., "WPO", with sampled alignment: how likely the policy is to say this, as a constant.
Tensor on_policy_weight(const Completion& own) {
  return (own.policy - own.log_squares).mean().exp().detach();
}

std::vector<RowLoss> dpo_losses(const AlignmentSettings& settings, const std::vector<TensorExample>& pairs,
                                const std::vector<ScoredBatch>&) {
  const DpoSettings& dpo = settings.dpo;
  std::vector<RowLoss> losses{mean_over(pairs, [&](const TensorExample& pair) {
    const Tensor loss = pair_loss(dpo, settings.beta, pair);
    return dpo.weighted ? loss * on_policy_weight(pair.chosen()) * on_policy_weight(pair.rejected()) : loss;
  })};
  if (dpo.sft_weight > 0) losses.push_back(supervised_loss(pairs, dpo.sft_weight));
  return losses;
}

Keywords dpo_arguments(const Job& job) {
  const DpoSettings& dpo = job.alignment.dpo;
  Keywords arguments{{"beta", job.alignment.beta}};
  arguments.set_if(dpo.loss != DpoLoss::sigmoid, "loss_type", spelled(dpo.loss));
  arguments.set_if(dpo.loss == DpoLoss::robust || dpo.loss == DpoLoss::exo_pair, "label_smoothing",
                   dpo.label_smoothing);
  arguments.set_if(dpo.loss == DpoLoss::discopop, "discopop_tau", dpo.discopop_tau);
  arguments.set_if(dpo.divergence != Divergence::reverse_kl, "f_divergence_type", spelled(dpo.divergence));
  arguments.set_if(dpo.divergence == Divergence::alpha_divergence, "f_alpha_divergence_coef", dpo.alpha);
  arguments.set_if(dpo.sft_as_rpo, "rpo_alpha", dpo.sft_weight);
  if (dpo.sft_weight > 0 && !dpo.sft_as_rpo) {
    arguments.update({{"loss_type", std::vector<std::string>{spelled(dpo.loss), "sft"}},
                      {"loss_weights", std::vector{1.0, dpo.sft_weight}}});
  }
  arguments.set_if(dpo.tail_weight != 1, "ld_alpha", dpo.tail_weight);
  arguments.set_if(dpo.weighted, "use_weighting", true);
  return arguments;
}

}  // namespace

AlignmentObjective dpo() { return {"DPO", dpo_arguments, dpo_losses}; }

}  // namespace tunefork::definitions
