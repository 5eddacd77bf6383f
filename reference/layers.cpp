#include "reference/layers.h"

#include <numbers>

namespace tunefork {
namespace {

using std::numbers::pi;

// Llama 3 slows the waves that are longer than the original context, and blends those in between.
Tensor rescaled(const Tensor& frequencies, const RotaryScaling& scaling) {
  const Tensor turns = frequencies * scaling.original_positions / (2 * pi);
  const Tensor kept = ((turns - scaling.low) / (scaling.high - scaling.low)).clamp(0, 1);
  return frequencies * (kept + (1 - kept) / scaling.factor);
}

}  // namespace

double lora_scale(const Adapter& adapter) {
  return adapter.alpha / (adapter.rank_stabilised ? std::sqrt(adapter.rank) : adapter.rank);
}

bool Pass::has(const std::string& name) const { return trainable.contains(name) || checkpoint.has(name); }

Tensor Pass::operator[](const std::string& name) const {
  return trainable.contains(name) ? trainable.at(name) : checkpoint.frozen(name).to(at::kDouble);
}

Tensor embed(const Pass& pass, const std::string& module, const Tensor& ids, std::int64_t ungraded_id) {
  const std::string name = module + ".weight";
  const Tensor& table =
      pass.trainable.contains(name) ? pass.trainable.at(name) : pass.checkpoint.frozen(name);
  Tensor x = at::embedding(table, ids, ungraded_id).to(at::kDouble);
  if (!pass.has(module + ".lora_embedding_A")) return x;
  const Tensor narrow = at::embedding(pass[module + ".lora_embedding_A"].t(), ids, ungraded_id);
  return x + lora_scale(pass.job.adapter) * narrow.matmul(pass[module + ".lora_embedding_B"].t());
}

Tensor linear(const Pass& pass, const std::string& module, const Tensor& x, const std::string& tied_to) {
  const std::string name = (tied_to.empty() ? module : tied_to) + ".weight";
  const bool trains = pass.trainable.contains(name);
  Tensor weight = trains ? pass.trainable.at(name) : pass.checkpoint.frozen(name);
  // GPT-2 stores the weights of its layers as [in, out].
  if (pass.job.shape.architecture == Architecture::gpt2 && module.starts_with("transformer.h."))
    weight = weight.t();
  Tensor y = trains ? x.matmul(weight.t()) : times_frozen(x, weight);
  if (pass.has(module + ".bias")) y = y + pass[module + ".bias"];
  if (!pass.has(module + ".lora_A.weight")) return y;
  const Tensor narrow = x.matmul(pass[module + ".lora_A.weight"].t());
  return y + lora_scale(pass.job.adapter) * narrow.matmul(pass[module + ".lora_B.weight"].t());
}

Tensor rms_norm(const Pass& pass, const std::string& module, const Tensor& x) {
  return x * (x.square().mean(-1, true) + pass.job.shape.norm_epsilon).rsqrt() * pass[module + ".weight"];
}

Tensor layer_norm(const Pass& pass, const std::string& module, const Tensor& x) {
  return rms_norm(pass, module, x - x.mean(-1, true)) + pass[module + ".bias"];
}

Tensor gelu_erf(const Tensor& x) { return 0.5 * x * (1 + (x / std::numbers::sqrt2).erf()); }

Tensor gelu_tanh(const Tensor& x) {
  return 0.5 * x * (1 + (std::sqrt(2 / pi) * (x + 0.044715 * x.pow(3))).tanh());
}

Tensor split_heads(const Pass& pass, const Tensor& x) {
  return x.reshape({x.size(0), -1, pass.job.shape.head_size}).transpose(0, 1);
}

Tensor rotate(const Pass& pass, const Tensor& heads) {
  const Shape& shape = pass.job.shape;
  const Tensor exponents = at::arange(0, shape.head_size, 2, at::kDouble) / shape.head_size;
  Tensor frequencies = (-std::log(shape.rotary_base) * exponents).exp();
  if (shape.rotary_scaling) frequencies = rescaled(frequencies, *shape.rotary_scaling);
  const Tensor angles = pass.positions.unsqueeze(1) * frequencies;
  // Element i pairs with element i + head size / 2.
  const std::vector<Tensor> halves = heads.chunk(2, -1);
  return at::cat({halves[0] * angles.cos() - halves[1] * angles.sin(),
                  halves[1] * angles.cos() + halves[0] * angles.sin()},
                 -1);
}

Tensor attend(const Pass& pass, int layer, const Tensor& queries, Tensor keys, Tensor values) {
  const Shape& shape = pass.job.shape;
  const std::int64_t tokens = queries.size(1);
  Tensor allowed = pass.allowed;
  if (pass.job.adapter.method == Method::prefix) {
    const std::int64_t length = pass.job.adapter.virtual_tokens;
    const Tensor prefix =
        pass["prompt_encoder.embedding.weight"].view({length, shape.layers, 2, -1}).select(1, layer);
    keys = at::cat({split_heads(pass, prefix.select(1, 0)), keys}, 1);
    values = at::cat({split_heads(pass, prefix.select(1, 1)), values}, 1);
    allowed = at::cat({allowed.new_ones({tokens, length}), allowed}, 1);
  }
  const std::int64_t group = queries.size(0) / keys.size(0);
  const Tensor scores =
      queries.matmul(keys.repeat_interleave(group, 0).transpose(1, 2)) / std::sqrt(shape.head_size);
  const Tensor shares = scores.masked_fill(~allowed, -INFINITY).softmax(-1);
  return shares.matmul(values.repeat_interleave(group, 0)).transpose(0, 1).reshape({tokens, -1});
}

}  // namespace tunefork
