// The jobs that a case needs beside its own, if the reference lacks its architecture. Their roles:
//
//   build                     shrinks the config, and builds, saves, loads and tries the tiny model
//   real-size                 tries the config as it is before shrinking, on tensors that have only shapes
//   default-real-size         the same for the type's default config, if a user's config fails at that
//   default-build             `build` for the type's default config, as the control of a user's
//   default-build-real-size   `real-size` for that control
//   place                     says on which devices an automatic map puts the tiny model
//   oracle[-READING]...       the second oracle: once as it should be read, and once for each misreading
#pragma once

#include <array>

#include "reference/oracle.h"

namespace tunefork {

// LoRA goes on the linear layers that the first of these finds, whose group is the module: the attention's
// input projections if they have the usual names, and otherwise all within the numbered layers.
inline constexpr std::array lora_target_patterns{
    R"((.*\.(?:q_proj|v_proj|q|v|query|value|query_key_value|c_attn|qkv_proj|Wqkv|in_proj|q_b_proj))\.weight)",
    R"((.*\.\d+\..*)\.weight)"};

// For LoRA on every kind of layer: those of the numbered layers, less the one that peft refuses in Mamba's.
inline constexpr const char* every_layer_pattern = R"(.*\.\d+\..*)";
inline constexpr const char* refused_layer_pattern = R"(.*\.(?:mixer|mamba)\.out_proj\.weight)";
// Those whose first number is 1.
inline constexpr const char* one_layer_pattern = R"((?:[A-Za-z_]\w*\.){2,}1\..+\.weight)";

std::string oracle_role(const Misreading& misreading);

// Whether the shrinking rules were written for the job's config.
bool is_listed(const Job& job);
// Whether the job has a user's config, of a type whose default config should give a sound tiny model.
bool has_default_as_control(const Job& job);

}  // namespace tunefork
