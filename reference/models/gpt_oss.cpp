// OpenAI, "gpt-oss-120b & gpt-oss-20b Model Card". Every other layer has a window, each head has a sink, and
// every projection has a bias.
#include <nlohmann/json.hpp>
#include <numbers>

#include "reference/models/llama.h"

namespace tunefork::definitions {
namespace {

constexpr double swiglu_limit = 7;
constexpr double swiglu_slope = 1.702;

constexpr double yarn_factor = 32;
constexpr double yarn_fast_turns = 32;
constexpr double yarn_slow_turns = 1;
// A tiny model's is so short that the slowing shows within a dozen tokens.
int yarn_context(const Shape& shape) { return shape.size == Size::tiny ? 256 : 4096; }

bool has_window(int layer) { return layer % 2 == 0; }

nlohmann::json gpt_oss_config(const Shape& shape, double dropout) {
  nlohmann::json config = llama_config(shape, dropout);
  config.update({{"attention_bias", true},
                 {"num_local_experts", shape.experts},
                 {"num_experts_per_tok", shape.chosen_experts},
                 {"swiglu_limit", swiglu_limit},
                 {"swiglu_alpha", swiglu_slope}});
  config["rope_scaling"] = {{"rope_type", "yarn"},
                            {"factor", yarn_factor},
                            {"beta_fast", yarn_fast_turns},
                            {"beta_slow", yarn_slow_turns},
                            {"truncate", false},
                            {"original_max_position_embeddings", yarn_context(shape)}};
  for (int i = 0; i < shape.layers; ++i)
    config["layer_types"].push_back(has_window(i) ? "sliding_attention" : "full_attention");
  return config;
}

void list_gpt_oss(const Shape& shape, ParameterList& list) {
  const auto experts = [&](const std::string& name, std::int64_t in, std::int64_t out) {
    list.tensor(name, {shape.experts, in, out}, Role::transposed_experts);
    list.tensor(name + "_bias", {shape.experts, out}, Role::bias);
  };
  for (int i = 0; i < shape.layers; ++i) {
    const std::string layer = numbered("model.layers", i);
    list.tensor(layer + "self_attn.sinks", {shape.heads}, Role::other);
    list_llama_attention(shape, layer + "self_attn.", list, true);
    list.tensor(layer + "self_attn.o_proj.bias", {shape.hidden}, Role::bias);
    // In no release is it a linear layer that LoRA could adapt.
    list.tensor(layer + "mlp.router.weight", {shape.experts, shape.hidden}, Role::other);
    list.tensor(layer + "mlp.router.bias", {shape.experts}, Role::bias);
    experts(layer + "mlp.experts.gate_up_proj", shape.hidden, 2 * shape.mlp);
    experts(layer + "mlp.experts.down_proj", shape.mlp, shape.hidden);
    list.rms_norm(layer + "input_layernorm", shape.hidden);
    list.rms_norm(layer + "post_attention_layernorm", shape.hidden);
  }
  list.rms_norm("model.norm", shape.hidden);
}

Seeding gpt_oss_seeding(const Parameter& parameter, Seeding usual) {
  // Wide enough to reach the real limit, so that a release which does not read it from the config is right
  // too.
  if (parameter.name.ends_with("experts.gate_up_proj")) return {0, usual.spread * 4};
  if (parameter.name.ends_with("experts.down_proj")) return {0, usual.spread / 8};
  if (parameter.name.ends_with("router.weight"))
    return {0, std::sqrt(3.0F / static_cast<float>(parameter.shape[1]))};
  return parameter.name.ends_with("sinks") ? Seeding{1, 1} : usual;
}

// Peng et al., "YaRN". A pair keeps its pace if it turns often within the original context, and is slowed if
// it turns less than once. As in the released model, the blend between is linear in the log of the turns.
Tensor yarn_rotated(const Pass& pass, const Tensor& heads) {
  const Shape& shape = pass.job.shape;
  const Tensor plain = rotary_frequencies(shape.rotary_base, shape.head_size);
  const Tensor turns = plain * yarn_context(shape) / (2 * std::numbers::pi);
  const Tensor kept =
      ((turns / yarn_slow_turns).log() / std::log(yarn_fast_turns / yarn_slow_turns)).clamp(0, 1);
  const double sharpening = 1 + 0.1 * std::log(yarn_factor);
  return sharpening * rotate(pass, heads, plain * (kept + (1 - kept) / yarn_factor));
}

Tensor attention_with_sinks(const Pass& pass, int layer, const std::string& module, const Tensor& x) {
  const auto heads = [&](const char* name) { return split_heads(pass, linear(pass, module + name, x)); };
  return linear(pass, module + "o_proj",
                attend(pass, layer, yarn_rotated(pass, heads("q_proj")), yarn_rotated(pass, heads("k_proj")),
                       heads("v_proj"), has_window(layer) ? pass.job.shape.window : 0, by_head_size,
                       pass[module + "sinks"]));
}

// Gates and what they let through lie in turns.
Tensor clamped_swiglu(const Tensor& wide) {
  const Tensor pairs = wide.view({wide.size(0), -1, 2});
  const Tensor gate = pairs.select(2, 0).clamp_max(swiglu_limit);
  return swish(swiglu_slope * gate) / swiglu_slope *
         (1 + pairs.select(2, 1).clamp(-swiglu_limit, swiglu_limit));
}

Tensor clamped_experts(const Pass& pass, const std::string& module, const Tensor& x) {
  const Tensor shares = expert_shares(pass, module + "router", x);
  Tensor y = at::zeros(x.sizes(), at::kDouble);
  for (int i = 0; i < pass.job.shape.experts; ++i) {
    const Tensor wide = clamped_swiglu(expert_linear(pass, module + "experts.gate_up_proj", i, x));
    y = y + shares.slice(1, i, i + 1) * expert_linear(pass, module + "experts.down_proj", i, wide);
  }
  return y;
}

Tensor gpt_oss_body(const Pass& pass, Tensor x) {
  for (int i = 0; i < pass.job.shape.layers; ++i) {
    const std::string layer = numbered("model.layers", i);
    x = x + attention_with_sinks(pass, i, layer + "self_attn.", rms_norm(pass, layer + "input_layernorm", x));
    x = x + clamped_experts(pass, layer + "mlp.", rms_norm(pass, layer + "post_attention_layernorm", x));
  }
  return rms_norm(pass, "model.norm", x);
}

}  // namespace

Model gpt_oss() {
  // clang-format off
  return {.type = "gpt_oss",
          .layer_class = "GptOssDecoderLayer",
          .shapes = {{{.id = "gpt-oss-20b", .hidden = 2880, .mlp = 2880, .layers = 24, .heads = 64, .kv_heads = 8,
                       .head_size = 64, .vocabulary = 201088, .positions = 131072, .rotary_base = 1.5e5,
                       .window = 128, .experts = 32, .chosen_experts = 4}, {4, 2, 8, 24}}},
          .pad_is_constant = true,
          .has_key_groups = true,
          .tied_by_default = false,
          .config = gpt_oss_config,
          .parameters = list_gpt_oss,
          .body = gpt_oss_body,
          .seeding = gpt_oss_seeding};
  // clang-format on
}

}  // namespace tunefork::definitions
