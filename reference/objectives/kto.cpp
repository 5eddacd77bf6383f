// Ethayarajh et al., "KTO: Model Alignment as Prospect Theoretic Optimization".
#include "reference/objectives/examples.h"

namespace tunefork::definitions {
namespace {

// The policy's KL divergence from the reference model, as the paper estimates it in each micro-batch: from
// prompts with the completions of others, never below 0, and as a constant.
double reference_point(const std::vector<ScoredBatch>& round) {
  double sum = 0;
  double count = 0;
  for (const ScoredBatch& batch : round) {
    for (const ScoredExample& example : batch) {
      const ScoredCompletion& mismatched = example.completions.at(1);
      sum += (mismatched.policy.values - mismatched.reference).sum();
      ++count;
    }
  }
  return std::max(0.0, sum / count);
}

std::vector<RowLoss> kto_losses(const AlignmentSettings& settings, const std::vector<TensorExample>& examples,
                                const std::vector<ScoredBatch>& round) {
  // The unpaired APO-zero of D'Oosterlinck et al. is the same loss about 0.
  const double point = has_mismatched_rows(settings) ? reference_point(round) : 0;
  return {mean_over(examples, [&](const TensorExample& example) {
    const Completion& own = example.chosen();
    const Tensor gain = settings.beta * ((own.policy - own.reference).sum() - point);
    return example.target > 0 ? settings.kto.desirable_weight * (1 - gain.sigmoid())
                              : settings.kto.undesirable_weight * (1 - (-gain).sigmoid());
  })};
}

Keywords kto_arguments(const Job& job) {
  const KtoSettings& kto = job.alignment.kto;
  Keywords arguments{{"beta", job.alignment.beta}};
  arguments.set_if(kto.loss != KtoLoss::kto, "loss_type", spelled(kto.loss));
  arguments.set_if(kto.desirable_weight != 1, "desirable_weight", kto.desirable_weight);
  arguments.set_if(kto.undesirable_weight != 1, "undesirable_weight", kto.undesirable_weight);
  return arguments;
}

}  // namespace

AlignmentObjective kto() { return {"KTO", kto_arguments, kto_losses}; }

}  // namespace tunefork::definitions
