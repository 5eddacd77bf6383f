// Falcon: attention and MLP side by side, after one norm. The first decoder is the second with one key head.
#include "reference/layers.h"

namespace tunefork {
namespace {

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

}  // namespace

Tensor falcon(const Pass& pass, Tensor x) {
  for (int i = 0; i < pass.job.shape.layers; ++i) {
    const std::string layer = "transformer.h." + std::to_string(i) + ".";
    const Tensor normed = layer_norm(pass, layer + "input_layernorm", x);
    const Tensor mlp = linear(pass, layer + "mlp.dense_4h_to_h",
                              gelu_erf(linear(pass, layer + "mlp.dense_h_to_4h", normed)));
    x = x + falcon_attention(pass, i, layer + "self_attention.", normed) + mlp;
  }
  return layer_norm(pass, "transformer.ln_f", x);
}

}  // namespace tunefork
