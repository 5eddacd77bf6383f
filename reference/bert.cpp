// BERT, up to and with its pooler. Each norm follows its residual sum.
#include "reference/layers.h"

namespace tunefork {
namespace {

Tensor add_and_norm(const Pass& pass, const std::string& module, const Tensor& x, const Tensor& branch) {
  return layer_norm(pass, module + "LayerNorm", x + linear(pass, module + "dense", branch));
}

}  // namespace

Tensor bert(const Pass& pass, Tensor x) {
  const Tensor first_segment = pass["bert.embeddings.token_type_embeddings.weight"][0];
  x = x + embed(pass, "bert.embeddings.position_embeddings", pass.positions) + first_segment;
  x = layer_norm(pass, "bert.embeddings.LayerNorm", x);
  for (int i = 0; i < pass.job.shape.layers; ++i) {
    const std::string layer = "bert.encoder.layer." + std::to_string(i) + ".";
    const auto heads = [&](const char* part) {
      return split_heads(pass, linear(pass, layer + "attention.self." + part, x));
    };
    x = add_and_norm(pass, layer + "attention.output.", x,
                     attend(pass, i, heads("query"), heads("key"), heads("value")));
    x = add_and_norm(pass, layer + "output.", x, gelu_erf(linear(pass, layer + "intermediate.dense", x)));
  }
  return linear(pass, "bert.pooler.dense", x).tanh();
}

}  // namespace tunefork
