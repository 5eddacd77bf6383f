#include "audit/objective/config.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include "base/enums.h"

namespace tunefork::audit {
namespace {

using nlohmann::json;

// They decide how models are loaded, rows are made, completions are sampled and things are logged.
const RE2 leaves_the_loss_alone(
    ".*(init_kwargs|adapter_name|_token|_token_id|_template_.*|_length|_eval|_liger_.*)|(vllm|log|use_"
    "transformers|transformers|precompute|ref_model)_.*|"
    "trust_remote_code|force_use_ref_model|disable_dropout|dataset_num_proc|truncation_mode|padding_(free|"
    "value)|"
    "pad_to_multiple_of|use_logits_to_keep|activation_offloading|router_aux_loss_coef|cast_lm_head_to_fp32|"
    "shuffle_dataset|ds3_gather_for_generation|generation_(batch_size|kwargs)|top_[pk]|min_p|repetition_"
    "penalty|"
    "cache_implementation|use_vllm|num_completions_to_print|wandb_.*|is_encoder_decoder");

class Config {
 public:
  Config(const AlignmentFacts& facts, AskedObjective& asked)
      : settings_(facts.settings), unread_(facts.changed), asked_(asked) {}

  const json& operator[](const std::string& key) {
    static const json unset;
    unread_.erase(key);
    return settings_.contains(key) ? settings_[key] : unset;
  }

  template <class Value>
  void take(const std::string& key, Value& value) {
    const json& given = (*this)[key];
    if (given.is_null()) return;
    if constexpr (std::is_enum_v<Value>) {
      value = named<Value>(key, given);
    } else {
      value = given.get<Value>();
    }
  }

  template <class Enum>
  Enum named(const std::string& key, const json& given) {
    const auto found = magic_enum::enum_cast<Enum>(given.is_string() ? given.get<std::string>() : "");
    if (!found) lacks(key, given);
    return found.value_or(Enum{});
  }

  // Whether it has the second of its two values.
  bool is(const std::string& key, const char* usual, const char* other) {
    const json& given = (*this)[key];
    if (!given.is_null() && given != usual && given != other) lacks(key, given);
    return given == other;
  }

  void lacks(const std::string& key, const json& given) {
    asked_.obstacle = fmt::format("the reference lacks {}={}", key, given.dump());
  }

  const std::set<std::string>& unread() const { return unread_; }

 private:
  const json& settings_;
  std::set<std::string> unread_;
  AskedObjective& asked_;
};

void read_dpo(Config& config, AskedObjective& asked) {
  DpoSettings& dpo = asked.settings.dpo;
  const json& given = config["loss_type"];
  const json losses = given.is_array() ? given : json::array({given});
  const json& weights = config["loss_weights"];
  int preferences = 0;
  for (std::size_t i = 0; i < losses.size(); ++i) {
    const double weight = weights.is_array() && i < weights.size() ? weights[i].get<double>() : 1;
    if (losses[i] == "sft") {
      dpo.sft_weight += weight;
    } else {
      dpo.loss = config.named<DpoLoss>("loss_type", losses[i]);
      asked.preference_weight = weight;
      ++preferences;
    }
  }
  if (preferences != 1) config.lacks("loss_type", given);
  if (const json& rpo = config["rpo_alpha"]; rpo.is_number()) dpo.sft_weight += rpo.get<double>();
  if (dpo.loss == DpoLoss::robust || dpo.loss == DpoLoss::exo_pair)
    config.take("label_smoothing", dpo.label_smoothing);
  if (dpo.loss == DpoLoss::exo_pair && dpo.label_smoothing == 0) config.lacks("label_smoothing", 0);
  config.take("discopop_tau", dpo.discopop_tau);
  config.take("f_divergence_type", dpo.divergence);
  config.take("f_alpha_divergence_coef", dpo.alpha);
  config.take("ld_alpha", dpo.tail_weight);
  config.take("use_weighting", dpo.weighted);
  if (dpo.weighted && dpo.sft_weight > 0)
    asked.obstacle = "no document says whether use_weighting weights its supervised loss too";
  config.take("reference_free", asked.is_reference_free);
}

void read_grpo(Config& config, AskedObjective& asked) {
  GrpoSettings& grpo = asked.settings.grpo;
  if (config["loss_type"].is_null())
    asked.obstacle = "this release of TRL does not say which of GRPO's losses it has";
  config.take("loss_type", grpo.loss);
  config.take("num_generations", grpo.generations);
  config.take("steps_per_generation", grpo.generation_steps);
  config.take("num_iterations", grpo.iterations);
  config.take("max_completion_length", grpo.longest_completion);
  config.take("mask_truncated_completions", grpo.masks_truncated);
  config.take("temperature", grpo.temperature);
  config.take("reward_weights", asked.reward_weights);
  grpo.normalises_each_reward =
      config.is("multi_objective_aggregation", "sum_then_normalize", "normalize_then_sum");
  if (const json& scaling = config["scale_rewards"]; scaling.is_boolean()) {
    grpo.scaling = scaling ? RewardScaling::group : RewardScaling::none;
  } else {
    config.take("scale_rewards", grpo.scaling);
  }
  config.take("beta", grpo.kl);
  config.take("use_bias_correction_kl", grpo.kl_by_ratio);
  config.take("epsilon", grpo.epsilon);
  config.take("epsilon_high", grpo.epsilon_high);
  config.take("delta", grpo.delta);
  config.take("sapo_temperature_pos", grpo.sapo_positive);
  config.take("sapo_temperature_neg", grpo.sapo_negative);
  grpo.sequence_level = config.is("importance_sampling_level", "token", "sequence");
  config.take("off_policy_mask_threshold", grpo.off_policy_threshold);
  config.take("top_entropy_quantile", grpo.entropy_share);
  config.take("entropy_coef", grpo.entropy_bonus);
}

}  // namespace

AskedObjective objective_in(const AlignmentFacts& facts) try {
  AskedObjective asked{{facts.objective}};
  AlignmentSettings& settings = asked.settings;
  Config config(facts, asked);
  config.take("beta", settings.beta);
  config.take("max_length", asked.max_length);
  if (config["sync_ref_model"] == true) config.take("ref_model_sync_steps", settings.reference.sync_steps);
  switch (facts.objective) {
    case Alignment::dpo: read_dpo(config, asked); break;
    case Alignment::grpo: read_grpo(config, asked); break;
    case Alignment::kto:
      config.take("loss_type", settings.kto.loss);
      config.take("desirable_weight", settings.kto.desirable_weight);
      config.take("undesirable_weight", settings.kto.undesirable_weight);
      break;
    case Alignment::reward: config.take("center_rewards_coefficient", settings.reward.centering); break;
    case Alignment::orpo:
    case Alignment::none: break;
  }
  for (const std::string& key : config.unread()) {
    if (!RE2::FullMatch(key, leaves_the_loss_alone)) asked.unknown.push_back(key);
  }
  if (facts.takes_turns) asked.obstacle = "its completions take turns with tools or an environment";
  if (facts.has_other_reference && has_reference_model(settings))
    asked.obstacle = "its reference model is another than the policy was at first";
  return asked;
} catch (const json::exception& error) {
  return {.obstacle = fmt::format("tunefork cannot read a setting of its config ({})", error.what())};
}

}  // namespace tunefork::audit
