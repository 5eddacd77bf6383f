// BERT, up to and with its pooler. Each norm follows its residual sum.
#include <nlohmann/json.hpp>

#include "reference/layers.h"
#include "reference/model.h"

namespace tunefork::definitions {
namespace {

nlohmann::json bert_config(const Shape& shape, double dropout) {
  nlohmann::json config = usual_dimensions(shape);
  config.update({{"intermediate_size", shape.mlp},
                 {"hidden_act", "gelu"},
                 {"layer_norm_eps", shape.norm_epsilon},
                 {"hidden_dropout_prob", dropout},
                 {"attention_probs_dropout_prob", dropout}});
  return config;
}

void list_bert(const Shape& shape, ParameterList& list) {
  list.table("bert.embeddings.position_embeddings", shape.positions);
  list.table("bert.embeddings.token_type_embeddings", 2);
  list.layer_norm("bert.embeddings.LayerNorm");
  for (int i = 0; i < shape.layers; ++i) {
    const std::string layer = numbered("bert.encoder.layer", i);
    for (const char* module : {"self.query", "self.key", "self.value", "output.dense"})
      list.linear(layer + "attention." + module, shape.hidden, shape.hidden, true);
    list.layer_norm(layer + "attention.output.LayerNorm");
    list.linear(layer + "intermediate.dense", shape.hidden, shape.mlp, true);
    list.linear(layer + "output.dense", shape.mlp, shape.hidden, true);
    list.layer_norm(layer + "output.LayerNorm");
  }
  list.linear("bert.pooler.dense", shape.hidden, shape.hidden, true);
}

Tensor add_and_norm(const Pass& pass, const std::string& module, const Tensor& x, const Tensor& branch) {
  const Tensor added =
      dropout(pass, module + "dropout", linear(pass, module + "dense", branch), pass.job.model.dropout);
  return layer_norm(pass, module + "LayerNorm", x + added);
}

Tensor bert_body(const Pass& pass, Tensor x) {
  const Tensor first_segment = pass["bert.embeddings.token_type_embeddings.weight"][0];
  x = x + embed(pass, "bert.embeddings.position_embeddings", pass.positions) + first_segment;
  x = dropout(pass, "bert.embeddings.dropout", layer_norm(pass, "bert.embeddings.LayerNorm", x),
              pass.job.model.dropout);
  for (int i = 0; i < pass.job.shape.layers; ++i) {
    const std::string layer = numbered("bert.encoder.layer", i);
    const auto heads = [&](const char* part) {
      return split_heads(pass, linear(pass, layer + "attention.self." + part, x));
    };
    x = add_and_norm(pass, layer + "attention.output.", x,
                     attend(pass, i, heads("query"), heads("key"), heads("value")));
    x = add_and_norm(pass, layer + "output.", x, gelu_erf(linear(pass, layer + "intermediate.dense", x)));
  }
  return linear(pass, "bert.pooler.dense", x).tanh();
}

}  // namespace

Model bert() {
  // clang-format off
  const Shape base{.id = "bert-base", .hidden = 768, .mlp = 3072, .layers = 12, .heads = 12, .kv_heads = 12,
                   .head_size = 64, .vocabulary = 30522, .positions = 512, .tied = true, .norm_epsilon = 1e-12};
  // clang-format on
  Shape published = base;
  published.id = "bert-base-uncased";
  published.size = Size::published;
  published.hub_id = "google-bert/bert-base-uncased";
  return {
      .type = "bert",
      .layer_class = "BertLayer",
      .shapes = {{base, {5, 5, 5}}, {published}},
      .anatomy = {"bert.embeddings.word_embeddings", "bert.encoder.layer", "classifier", {"query", "value"}},
      .is_encoder = true,
      .pad_is_constant = true,
      .config = bert_config,
      .parameters = list_bert,
      .body = bert_body};
}

}  // namespace tunefork::definitions
