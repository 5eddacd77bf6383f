// Which modules LoRA's settings choose, and with what rank and scale, by the rules that peft documents.
#pragma once

#include "records/job.h"

namespace tunefork {

// As `target_modules` lists them: a name selects the modules whose path ends with it.
std::vector<std::string> target_names(const Job& job);
// As `modules_to_save` lists them.
std::vector<std::string> saved_modules(const Job& job);
// The whole path that `exclude_modules` names.
std::string excluded_module(const Job& job);

struct LoraTarget {
  std::string module;  // for experts, the parameter
  std::string weight;
  Role role = Role::linear;
  std::int64_t in = 0;
  std::int64_t out = 0;
  std::int64_t experts = 1;
};

// In the model's order.
std::vector<LoraTarget> lora_targets_of(const Job& job);

int lora_rank(const Job& job, const std::string& module);
double lora_scale(const Job& job, const std::string& module);

// Whether the causal head computes with the embedding's weight. A copy of only one of them ends that.
bool head_follows_embedding(const Job& job);

// The ids whose rows `trainable_token_indices` trains: enough for most rows to hold some.
inline constexpr int first_trained_token = 11;
inline constexpr int trained_tokens = 37;

}  // namespace tunefork
