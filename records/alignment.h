// The settings of preference tuning and reinforcement learning. Values are named as TRL names them.
#pragma once

#include "records/seams.h"

namespace tunefork {

enum class DpoLoss {
  sigmoid,
  hinge,
  ipo,
  robust,
  exo_pair,
  nca_pair,
  sppo_hard,
  apo_zero,
  apo_down,
  discopop,
  sigmoid_norm
};
enum class Divergence { reverse_kl, forward_kl, js_divergence, alpha_divergence };

struct DpoSettings {
  DpoLoss loss = DpoLoss::sigmoid;
  double label_smoothing = 0.1;  // of the robust loss and of EXO
  double discopop_tau = 0.05;
  Divergence divergence = Divergence::reverse_kl;
  double alpha = 0.25;      // of the alpha divergence
  double sft_weight = 0;    // of a supervised loss on the chosen completions
  bool sft_as_rpo = false;  // that is asked for as rpo_alpha
  double tail_weight = 1;   // ld_alpha: of the tokens by which one completion is the longer
  bool weighted = false;    // use_weighting

  bool operator==(const DpoSettings&) const = default;
};

enum class KtoLoss { kto, apo_zero_unpaired };

struct KtoSettings {
  KtoLoss loss = KtoLoss::kto;
  double desirable_weight = 1;
  double undesirable_weight = 1;

  bool operator==(const KtoSettings&) const = default;
};

struct RewardSettings {
  bool margins = false;  // the data set has one for each pair
  double centering = 0;  // center_rewards_coefficient

  bool operator==(const RewardSettings&) const = default;
};

enum class GrpoLoss { dapo, grpo, bnpo, dr_grpo, cispo, sapo, luspo };
enum class RewardScaling { group, batch, none };

struct GrpoSettings {
  GrpoLoss loss = GrpoLoss::dapo;
  int generations = 0;       // completions a prompt; 0 is a device's batch
  int generation_steps = 0;  // micro-batches that are generated at once; 0 is the accumulation
  int iterations = 1;        // how often each is trained on
  bool generates = false;    // the model samples its completions, which are otherwise scripted
  int longest_completion = 8;
  bool masks_truncated = false;
  double temperature = 1;

  bool two_rewards = false;
  bool normalises_each_reward = false;  // normalize_then_sum
  RewardScaling scaling = RewardScaling::group;

  double kl = 0;             // beta
  bool kl_by_ratio = false;  // use_bias_correction_kl
  double epsilon = 0.2;
  double epsilon_high = 0;  // 0 is `epsilon`
  double delta = 0;         // 0 is none
  double sapo_positive = 1;
  double sapo_negative = 1.05;
  bool sequence_level = false;      // importance_sampling_level
  double off_policy_threshold = 0;  // 0 is none
  double entropy_share = 1;         // top_entropy_quantile
  double entropy_bonus = 0;

  bool operator==(const GrpoSettings&) const = default;
};

// The model that the policy is held near. Under an adapter, a copy is the model without the adapter.
struct ReferenceModel {
  bool given = false;  // the user passes another model, and the trainer makes no copy
  bool precomputed = false;
  int sync_steps = 0;  // after that many, it moves toward the policy; 0 is never
  double sync_share = 0.6;

  bool operator==(const ReferenceModel&) const = default;
};
// A given one is the job's model with its head's weights multiplied by this.
inline constexpr double given_head_factor = 1.25;

struct AlignmentSettings {
  Alignment objective = Alignment::none;
  double beta = 0.1;  // of DPO, ORPO and KTO
  ReferenceModel reference;
  DpoSettings dpo;
  KtoSettings kto;
  RewardSettings reward;
  GrpoSettings grpo;

  bool operator==(const AlignmentSettings&) const = default;
};

inline bool has_pairs(Alignment objective) {
  return objective == Alignment::dpo || objective == Alignment::orpo || objective == Alignment::reward;
}

inline bool has_reference_model(const AlignmentSettings& settings) {
  return settings.objective == Alignment::dpo || settings.objective == Alignment::kto ||
         (settings.objective == Alignment::grpo && settings.grpo.kl > 0);
}

// Whether each example also has its prompt with another's completion, for an estimate of the KL divergence.
inline bool has_mismatched_rows(const AlignmentSettings& settings) {
  return settings.objective == Alignment::kto && settings.kto.loss == KtoLoss::kto;
}

// Of the likeliest tokens, among which a job that generates has its model choose.
inline constexpr int sampled_among = 3;

}  // namespace tunefork
