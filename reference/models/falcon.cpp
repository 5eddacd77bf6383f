// Falcon: attention and MLP side by side, after one norm. The first decoder is the second with one key head.
#include <nlohmann/json.hpp>

#include "reference/layers.h"
#include "reference/model.h"

namespace tunefork::definitions {
namespace {

nlohmann::json falcon_config(const Shape& shape, double dropout) {
  nlohmann::json config = usual_dimensions(shape);
  config.update({{"ffn_hidden_size", shape.mlp},
                 {"multi_query", true},
                 {"parallel_attn", true},
                 {"bias", false},
                 {"alibi", false},
                 {"layer_norm_epsilon", shape.norm_epsilon},
                 {"rope_theta", shape.rotary_base},
                 {"hidden_dropout", dropout}});
  return config;
}

void list_falcon(const Shape& shape, ParameterList& list) {
  for (int i = 0; i < shape.layers; ++i) {
    const std::string layer = numbered("transformer.h", i);
    list.linear(layer + "self_attention.query_key_value", shape.hidden,
                (shape.heads + 2 * shape.kv_heads) * shape.head_size);
    list.linear(layer + "self_attention.dense", shape.hidden, shape.hidden);
    list.linear(layer + "mlp.dense_h_to_4h", shape.hidden, shape.mlp);
    list.linear(layer + "mlp.dense_4h_to_h", shape.mlp, shape.hidden);
    list.layer_norm(layer + "input_layernorm");
  }
  list.layer_norm("transformer.ln_f");
}

Tensor falcon_attention(const Pass& pass, int layer, const std::string& module, const Tensor& x) {
  const Shape& shape = pass.job.shape;
  // Each key head's queries come first, then its key, then its value.
  const Tensor fused =
      linear(pass, module + "query_key_value", x).view({x.size(0), shape.kv_heads, -1, shape.head_size});
  const Tensor queries = split_heads(pass, fused.slice(2, 0, -2));
  const Tensor keys = split_heads(pass, fused.select(2, -2));
  const Tensor values = split_heads(pass, fused.select(2, -1));
  return linear(pass, module + "dense",
                attend(pass, layer, rotate(pass, queries), rotate(pass, keys), values));
}

Tensor falcon_body(const Pass& pass, Tensor x) {
  for (int i = 0; i < pass.job.shape.layers; ++i) {
    const std::string layer = numbered("transformer.h", i);
    const Tensor normed = layer_norm(pass, layer + "input_layernorm", x);
    const Tensor mlp = linear(pass, layer + "mlp.dense_4h_to_h",
                              gelu_erf(linear(pass, layer + "mlp.dense_h_to_4h", normed)));
    const Tensor both = falcon_attention(pass, i, layer + "self_attention.", normed) + mlp;
    x = x + dropout(pass, "transformer.h." + std::to_string(i), both, pass.job.model.dropout);
  }
  return layer_norm(pass, "transformer.ln_f", x);
}

}  // namespace

Model falcon() {
  return {.type = "falcon",
          .layer_class = "FalconDecoderLayer",
          // clang-format off
          .shapes = {{{.id = "falcon-7b", .hidden = 4544, .mlp = 18176, .layers = 32, .heads = 71,
                       .kv_heads = 1, .head_size = 64, .vocabulary = 65024, .positions = 2048, .tied = true,
                       .rotary_base = 1e4}, {5, 1, 6}}},
          // clang-format on
          .anatomy = {"transformer.word_embeddings", "transformer.h", "score", {"query_key_value"}},
          .has_attention_dropout = false,
          .config = falcon_config,
          .parameters = list_falcon,
          .body = falcon_body};
}

Model falcon2() {
  Model model = falcon();
  // clang-format off
  model.shapes = {{{.id = "falcon2-11b", .hidden = 4096, .mlp = 16384, .layers = 60, .heads = 32,
                    .kv_heads = 8, .head_size = 128, .vocabulary = 65024, .positions = 8192,
                    .rotary_base = 500042}, {4, 2, 6}}};
  // clang-format on
  model.needs = {Api::falcon2};
  model.claims_config = [](const nlohmann::json& config) {
    return config.value("new_decoder_architecture", nlohmann::json()) == true;
  };
  model.config = [](const Shape& shape, double dropout) {
    nlohmann::json config = falcon_config(shape, dropout);
    config.update({{"new_decoder_architecture", true},
                   {"num_kv_heads", shape.kv_heads},
                   {"num_ln_in_parallel_attn", 1}});
    return config;
  };
  return model;
}

}  // namespace tunefork::definitions
