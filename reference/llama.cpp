// Llama, and its relatives: Mistral narrows the mask, Qwen2 adds biases, and Qwen3 normalises each head.
#include "reference/layers.h"

namespace tunefork {
namespace {

Tensor llama_attention(const Pass& pass, int layer, const std::string& module, const Tensor& x) {
  Tensor queries = split_heads(pass, linear(pass, module + "q_proj", x));
  Tensor keys = split_heads(pass, linear(pass, module + "k_proj", x));
  const Tensor values = split_heads(pass, linear(pass, module + "v_proj", x));
  if (pass.job.shape.architecture == Architecture::qwen3) {
    queries = rms_norm(pass, module + "q_norm", queries);
    keys = rms_norm(pass, module + "k_norm", keys);
  }
  return linear(pass, module + "o_proj",
                attend(pass, layer, rotate(pass, queries), rotate(pass, keys), values));
}

Tensor swiglu(const Pass& pass, const std::string& module, const Tensor& x) {
  const Tensor gate = linear(pass, module + "gate_proj", x);
  return linear(pass, module + "down_proj", gate * gate.sigmoid() * linear(pass, module + "up_proj", x));
}

}  // namespace

Tensor llama(const Pass& pass, Tensor x) {
  for (int i = 0; i < pass.job.shape.layers; ++i) {
    const std::string layer = "model.layers." + std::to_string(i) + ".";
    x = x + llama_attention(pass, i, layer + "self_attn.", rms_norm(pass, layer + "input_layernorm", x));
    const Tensor normed = rms_norm(pass, layer + "post_attention_layernorm", x);
    x = x + (pass.job.shape.experts > 0 ? mixture(pass, layer + "block_sparse_moe.", normed)
                                        : swiglu(pass, layer + "mlp.", normed));
  }
  return rms_norm(pass, "model.norm", x);
}

}  // namespace tunefork
