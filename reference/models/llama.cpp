// Touvron et al., "LLaMA: Open and Efficient Foundation Language Models".
#include "reference/models/llama.h"

#include <nlohmann/json.hpp>

namespace tunefork::definitions {
namespace {

void list_llama(const LlamaTraits& traits, const Shape& shape, ParameterList& list) {
  for (int i = 0; i < shape.layers; ++i) {
    const std::string layer = numbered("model.layers", i);
    list_llama_attention(shape, layer + "self_attn.", list, traits.attention_biases);
    if (traits.head_norms) list_head_norms(shape, layer + "self_attn.", list);
    traits.list_mlp(shape, layer + traits.mlp_module, list);
    list.rms_norm(layer + "input_layernorm", shape.hidden);
    list.rms_norm(layer + "post_attention_layernorm", shape.hidden);
  }
  list.rms_norm("model.norm", shape.hidden);
}

Tensor llama_attention(const LlamaTraits& traits, const Pass& pass, int layer, const std::string& module,
                       const Tensor& x) {
  Tensor queries = split_heads(pass, linear(pass, module + "q_proj", x));
  Tensor keys = split_heads(pass, linear(pass, module + "k_proj", x));
  const Tensor values = split_heads(pass, linear(pass, module + "v_proj", x));
  if (traits.head_norms) {
    queries = rms_norm(pass, module + "q_norm", queries);
    keys = rms_norm(pass, module + "k_norm", keys);
  }
  return linear(
      pass, module + "o_proj",
      attend(pass, layer, rotate(pass, queries), rotate(pass, keys), values, pass.job.shape.window));
}

Tensor llama_body(const LlamaTraits& traits, const Pass& pass, Tensor x) {
  for (int i = 0; i < pass.job.shape.layers; ++i) {
    const std::string layer = numbered("model.layers", i);
    x = x +
        llama_attention(traits, pass, i, layer + "self_attn.", rms_norm(pass, layer + "input_layernorm", x));
    x = x +
        traits.mlp(pass, layer + traits.mlp_module, rms_norm(pass, layer + "post_attention_layernorm", x));
  }
  return rms_norm(pass, "model.norm", x);
}

}  // namespace

void list_llama_attention(const Shape& shape, const std::string& module, ParameterList& list, bool biases) {
  list.linear(module + "q_proj", shape.hidden, shape.heads * shape.head_size, biases);
  list.linear(module + "k_proj", shape.hidden, shape.kv_heads * shape.head_size, biases);
  list.linear(module + "v_proj", shape.hidden, shape.kv_heads * shape.head_size, biases);
  list.linear(module + "o_proj", shape.heads * shape.head_size, shape.hidden);
}

void list_head_norms(const Shape& shape, const std::string& module, ParameterList& list) {
  list.rms_norm(module + "q_norm", shape.head_size);
  list.rms_norm(module + "k_norm", shape.head_size);
}

void list_gated_mlp(const Shape& shape, const std::string& module, ParameterList& list) {
  list.linear(module + "gate_proj", shape.hidden, shape.mlp);
  list.linear(module + "up_proj", shape.hidden, shape.mlp);
  list.linear(module + "down_proj", shape.mlp, shape.hidden);
}

Tensor swiglu(const Pass& pass, const std::string& module, const Tensor& x) {
  return linear(pass, module + "down_proj",
                swish(linear(pass, module + "gate_proj", x)) * linear(pass, module + "up_proj", x));
}

nlohmann::json llama_config(const Shape& shape, double dropout) {
  nlohmann::json config = usual_dimensions(shape);
  config.update({{"intermediate_size", shape.mlp},
                 {"num_key_value_heads", shape.kv_heads},
                 {"head_dim", shape.head_size},
                 {"hidden_act", "silu"},
                 {"rms_norm_eps", shape.norm_epsilon},
                 {"rope_theta", shape.rotary_base},
                 {"attention_dropout", dropout}});
  if (shape.window > 0) config["sliding_window"] = shape.window;
  if (const auto& scaling = shape.rotary_scaling) {
    config["rope_scaling"] = {{"rope_type", "llama3"},
                              {"factor", scaling->factor},
                              {"low_freq_factor", scaling->low},
                              {"high_freq_factor", scaling->high},
                              {"original_max_position_embeddings", scaling->original_positions}};
  }
  return config;
}

Model llama_relative(const std::string& type, const std::string& layer_class, std::vector<KnownShape> shapes,
                     const LlamaTraits& traits) {
  return {.type = type,
          .layer_class = layer_class,
          .shapes = std::move(shapes),
          .pad_is_constant = true,
          .has_key_groups = true,
          .tied_by_default = false,
          .config = llama_config,
          .parameters = std::bind_front(list_llama, traits),
          .body = std::bind_front(llama_body, traits)};
}

Model llama() {
  // clang-format off
  return llama_relative("llama", "LlamaDecoderLayer", {
      {{.id = "llama-2-7b", .hidden = 4096, .mlp = 11008, .layers = 32, .heads = 32, .kv_heads = 32,
        .head_size = 128, .vocabulary = 32000, .positions = 4096, .rotary_base = 1e4}, {5, 5, 6}},
      {{.id = "llama-2-13b", .hidden = 5120, .mlp = 13824, .layers = 40, .heads = 40, .kv_heads = 40,
        .head_size = 128, .vocabulary = 32000, .positions = 4096, .rotary_base = 1e4}, {7, 7, 4}},
      {{.id = "llama-3.1-8b", .hidden = 4096, .mlp = 14336, .layers = 32, .heads = 32, .kv_heads = 8,
        .head_size = 128, .vocabulary = 128256, .positions = 131072, .rotary_base = 5e5,
        .rotary_scaling = RotaryScaling{}}, {4, 2, 8}},
      {{.id = "smollm2-135m", .hidden = 576, .mlp = 1536, .layers = 30, .heads = 9, .kv_heads = 3,
        .head_size = 64, .vocabulary = 49152, .positions = 8192, .tied = true, .rotary_base = 1e5,
        .size = Size::published, .hub_id = "HuggingFaceTB/SmolLM2-135M-Instruct"}}});
  // clang-format on
}

}  // namespace tunefork::definitions
