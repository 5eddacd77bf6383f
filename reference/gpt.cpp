// GPT-2, and GPT-BigCode, which is GPT-2 with one key head.
#include "reference/layers.h"

namespace tunefork {
namespace {

Tensor gpt_attention(const Pass& pass, int layer, const std::string& module, const Tensor& x) {
  const Shape& shape = pass.job.shape;
  const Tensor fused = split_heads(pass, linear(pass, module + "c_attn", x));
  const std::vector<Tensor> parts = fused.split_with_sizes({shape.heads, shape.kv_heads, shape.kv_heads});
  return linear(pass, module + "c_proj", attend(pass, layer, parts[0], parts[1], parts[2]));
}

}  // namespace

Tensor gpt(const Pass& pass, Tensor x) {
  x = x + embed(pass, "transformer.wpe", pass.positions);
  for (int i = 0; i < pass.job.shape.layers; ++i) {
    const std::string layer = "transformer.h." + std::to_string(i) + ".";
    x = x + gpt_attention(pass, i, layer + "attn.", layer_norm(pass, layer + "ln_1", x));
    const Tensor wide = linear(pass, layer + "mlp.c_fc", layer_norm(pass, layer + "ln_2", x));
    x = x + linear(pass, layer + "mlp.c_proj", gelu_tanh(wide));
  }
  return layer_norm(pass, "transformer.ln_f", x);
}

}  // namespace tunefork
