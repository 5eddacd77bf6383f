// Qwen3.5's dense text model. Most layers mix tokens with a gated delta net, and the others with attention
// whose output is gated: Qiu et al., "Gated Attention for Large Language Models".
#include <nlohmann/json.hpp>

#include "reference/models/gated_delta_net.h"
#include "reference/models/llama.h"

namespace tunefork::definitions {
namespace {

constexpr double rotary_part = 0.25;  // of each head

// The last layer attends, and every fourth before it. A model that is cut short still needs both kinds.
int attention_period(const Shape& shape) { return shape.size == Size::full ? 4 : 2; }
bool attends(const Shape& shape, int layer) {
  return (shape.layers - 1 - layer) % attention_period(shape) == 0;
}

// A tiny model's sizes all differ, so that none can be taken for another.
DeltaNet delta_net_of(const Shape& shape) {
  if (shape.size == Size::tiny) return {2, shape.head_size / 2, 4, shape.head_size * 3 / 4};
  return {16, 128, 32, 128};
}

nlohmann::json qwen3_5_config(const Shape& shape, double dropout) {
  const DeltaNet net = delta_net_of(shape);
  nlohmann::json config = llama_config(shape, dropout);
  config.erase("rope_scaling");
  config.update({{"partial_rotary_factor", rotary_part},
                 {"linear_num_key_heads", net.key_heads},
                 {"linear_key_head_dim", net.key_size},
                 {"linear_num_value_heads", net.value_heads},
                 {"linear_value_head_dim", net.value_size},
                 {"linear_conv_kernel_dim", net.taps}});
  for (int i = 0; i < shape.layers; ++i)
    config["layer_types"].push_back(attends(shape, i) ? "full_attention" : "linear_attention");
  return config;
}

void list_gated_attention(const Shape& shape, const std::string& module, ParameterList& list) {
  list.linear(module + "q_proj", shape.hidden, 2 * shape.heads * shape.head_size);
  list.linear(module + "k_proj", shape.hidden, shape.kv_heads * shape.head_size);
  list.linear(module + "v_proj", shape.hidden, shape.kv_heads * shape.head_size);
  list.linear(module + "o_proj", shape.heads * shape.head_size, shape.hidden);
  list_head_norms(shape, module, list);
}

void list_qwen3_5(const Shape& shape, ParameterList& list) {
  for (int i = 0; i < shape.layers; ++i) {
    const std::string layer = numbered("model.layers", i);
    attends(shape, i) ? list_gated_attention(shape, layer + "self_attn.", list)
                      : list_delta_net(shape, delta_net_of(shape), layer + "linear_attn.", list);
    list_gated_mlp(shape, layer + "mlp.", list);
    list.rms_norm(layer + "input_layernorm", shape.hidden);
    list.rms_norm(layer + "post_attention_layernorm", shape.hidden);
  }
  list.rms_norm("model.norm", shape.hidden);
}

Seeding qwen3_5_seeding(const Parameter& parameter, Seeding usual) {
  if (parameter.name.ends_with("A_log")) return {-2, 1};  // a memory of about 4 to 30 tokens
  if (parameter.name.ends_with("conv1d.weight")) return {0, 1};
  const bool is_offset = parameter.role == Role::norm && !parameter.name.ends_with("linear_attn.norm.weight");
  return is_offset ? Seeding{0, usual.spread} : usual;
}

Tensor gated_attention(Pass pass, int layer, const std::string& module, const Tensor& x) {
  const Shape& shape = pass.job.shape;
  // Where a stack lets this model's packed documents see each other, they do so through the delta net alone.
  const Tensor document = (pass.positions == 0).cumsum(0);
  pass.allowed = pass.allowed & (document.unsqueeze(1) == document);
  // For text, the three axes of its multimodal positions are all the same, which leaves the plain rotation.
  const Tensor frequencies =
      rotary_frequencies(shape.rotary_base, std::lround(shape.head_size * rotary_part));
  const auto placed = [&](const char* norm, const Tensor& y) {
    return rotate(pass, offset_norm(pass, module + norm, split_heads(pass, y)), frequencies);
  };
  // Each head's query is followed by its gate.
  const Tensor both = linear(pass, module + "q_proj", x).view({x.size(0), shape.heads, 2, -1});
  const Tensor attended = attend(pass, layer, placed("q_norm", both.select(2, 0)),
                                 placed("k_norm", linear(pass, module + "k_proj", x)),
                                 split_heads(pass, linear(pass, module + "v_proj", x)));
  return linear(pass, module + "o_proj", attended * both.select(2, 1).flatten(1).sigmoid());
}

// Padding that a misreading leaves between a prompt and its row, or reads after the row, enters as zeros,
// while the memory fades.
Tensor linear_attention(Pass pass, const std::string& module, const Tensor& x) {
  const DeltaNet net = delta_net_of(pass.job.shape);
  if (!pass.misreading.padding_shifts_positions && pass.misreading.pooling != Pooling::last_position)
    return gated_delta_net(pass, net, module, x);
  const Tensor is_token = pass.allowed.diagonal().unsqueeze(1);
  const std::int64_t width = pass.positions.max().item<std::int64_t>() + 1;
  pass.allowed = pass.allowed.new_ones({width, width});
  const Tensor padded = x.new_zeros({width, x.size(1)}).index_copy(0, pass.positions, x * is_token);
  return gated_delta_net(pass, net, module, padded).index_select(0, pass.positions);
}

Tensor qwen3_5_body(const Pass& pass, Tensor x) {
  const Shape& shape = pass.job.shape;
  for (int i = 0; i < shape.layers; ++i) {
    const std::string layer = numbered("model.layers", i);
    const Tensor normed = offset_norm(pass, layer + "input_layernorm", x);
    x = x + (attends(shape, i) ? gated_attention(pass, i, layer + "self_attn.", normed)
                               : linear_attention(pass, layer + "linear_attn.", normed));
    x = x + swiglu(pass, layer + "mlp.", offset_norm(pass, layer + "post_attention_layernorm", x));
  }
  return offset_norm(pass, "model.norm", x);
}

}  // namespace

// A narrow head's query is often nearly at right angles to its keys. The norm after the delta net then
// magnifies rounding, unless its epsilon is large.
Model qwen3_5() {
  // clang-format off
  return {.type = "qwen3_5_text",
          .layer_class = "Qwen3_5DecoderLayer",
          .shapes = {{{.id = "qwen3.5-4b", .hidden = 2560, .mlp = 9216, .layers = 32, .heads = 16, .kv_heads = 4,
                       .head_size = 256, .vocabulary = 248320, .positions = 262144, .tied = true,
                       .norm_epsilon = 1e-6, .rotary_base = 1e7}, {4, 2, 16, 37, 1e-3}}},
          .anatomy = {.attention = {"q_proj", "in_proj_qkv", "v_proj"}},
          .slice_layers = 2,
          .pad_is_constant = true,
          .has_key_groups = true,
          .tied_by_default = false,
          .config = qwen3_5_config,
          .parameters = list_qwen3_5,
          .body = qwen3_5_body,
          .attention_layers = [](const Shape& shape) { return (shape.layers - 1) / attention_period(shape) + 1; },
          .seeding = qwen3_5_seeding};
  // clang-format on
}

}  // namespace tunefork::definitions
