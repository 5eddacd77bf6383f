// Gemma Team, "Gemma 2: Improving Open Language Models at a Practical Size".
#include "reference/models/gemma2.h"

#include <nlohmann/json.hpp>

namespace tunefork::definitions {
namespace {

// A tiny model's scores and logits come nowhere near the real caps, so it has lower ones.
double score_cap(const Shape& shape) { return shape.size == Size::tiny ? 2 : 50; }
double logit_cap(const Shape& shape) { return shape.size == Size::tiny ? 3 : 30; }

Tensor softly_capped(const Tensor& x, double cap) { return cap * (x / cap).tanh(); }

nlohmann::json gemma2_config(const Shape& shape, double dropout) {
  nlohmann::json config = gemma_config(shape, dropout);
  config.update(
      {{"attn_logit_softcapping", score_cap(shape)}, {"final_logit_softcapping", logit_cap(shape)}});
  return config;
}

Tensor capped_scores(const Pass& pass, const Tensor& products) {
  const Tensor scores = by_query_scalar(pass, products);
  // scaled_dot_product_attention has no way to cap them.
  return pass.misreading.default_attention ? scores : softly_capped(scores, score_cap(pass.job.shape));
}

Tensor gemma2_attention(const Pass& pass, int layer, const std::string& module, const Tensor& x) {
  const auto heads = [&](const char* name) { return split_heads(pass, linear(pass, module + name, x)); };
  const int window = layer % 2 == 0 ? pass.job.shape.window : 0;
  return linear(pass, module + "o_proj",
                attend(pass, layer, rotate(pass, heads("q_proj")), rotate(pass, heads("k_proj")),
                       heads("v_proj"), window, capped_scores));
}

Tensor geglu(const Pass& pass, const std::string& module, const Tensor& x) {
  return linear(pass, module + "down_proj",
                gelu_tanh(linear(pass, module + "gate_proj", x)) * linear(pass, module + "up_proj", x));
}

Tensor gemma2_body(const Pass& pass, const Tensor& x) {
  return gemma_layers(pass, x * std::sqrt(pass.job.shape.hidden), gemma2_attention);
}

// Scores are divided by its root. A tiny model's follows from none of its sizes, so that a stack must read
// it.
std::int64_t query_scalar(const Shape& shape) {
  return shape.size == Size::tiny ? 11 : shape.hidden / shape.heads;
}

}  // namespace

Tensor by_query_scalar(const Pass& pass, const Tensor& products) {
  return products / std::sqrt(query_scalar(pass.job.shape));
}

nlohmann::json gemma_config(const Shape& shape, double dropout) {
  nlohmann::json config = llama_config(shape, dropout);
  config.update({{"hidden_act", "gelu_pytorch_tanh"},
                 {"hidden_activation", "gelu_pytorch_tanh"},
                 {"query_pre_attn_scalar", query_scalar(shape)}});
  return config;
}

void list_gemma(const Shape& shape, ParameterList& list, bool head_norms) {
  for (int i = 0; i < shape.layers; ++i) {
    const std::string layer = numbered("model.layers", i);
    list_llama_attention(shape, layer + "self_attn.", list, false);
    if (head_norms) list_head_norms(shape, layer + "self_attn.", list);
    list_gated_mlp(shape, layer + "mlp.", list);
    for (const char* place : {"input", "post_attention", "pre_feedforward", "post_feedforward"})
      list.rms_norm(layer + place + "_layernorm", shape.hidden);
  }
  list.rms_norm("model.norm", shape.hidden);
}

Tensor gemma_layers(const Pass& pass, Tensor x, GemmaAttention attention) {
  for (int i = 0; i < pass.job.shape.layers; ++i) {
    const std::string layer = numbered("model.layers", i);
    const auto normed = [&](const char* place, const Tensor& y) {
      return offset_norm(pass, layer + place + "_layernorm", y);
    };
    x = x + normed("post_attention", attention(pass, i, layer + "self_attn.", normed("input", x)));
    x = x + normed("post_feedforward", geglu(pass, layer + "mlp.", normed("pre_feedforward", x)));
  }
  return offset_norm(pass, "model.norm", x);
}

Model gemma2() {
  // Its config demands that the heads divide the hidden size, and a rehearsal may have 4, 5 or 6.
  // clang-format off
  return {.type = "gemma2",
          .layer_class = "Gemma2DecoderLayer",
          .shapes = {{{.id = "gemma-2-27b", .hidden = 4608, .mlp = 36864, .layers = 46, .heads = 32,
                       .kv_heads = 16, .head_size = 128, .vocabulary = 256000, .positions = 8192, .tied = true,
                       .norm_epsilon = 1e-6, .rotary_base = 1e4, .window = 4096}, {4, 2, 6, 60}}},
          .pad_is_constant = true,
          .has_key_groups = true,
          .kernels_may_disagree = true,
          .config = gemma2_config,
          .parameters = [](const Shape& shape, ParameterList& list) { list_gemma(shape, list, false); },
          .body = gemma2_body,
          .finish_logits = [](const Shape& shape, const Tensor& logits) {
            return softly_capped(logits, logit_cap(shape));
          }};
  // clang-format on
}

}  // namespace tunefork::definitions
