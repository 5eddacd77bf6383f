#include "reference/layers.h"

#include <numbers>

#include "reference/adapter.h"
#include "reference/model.h"

namespace tunefork {
namespace {

using std::numbers::pi;

// Llama 3 slows the waves that are longer than the original context, and blends those in between.
Tensor rescaled(const Tensor& frequencies, const RotaryScaling& scaling) {
  const Tensor turns = frequencies * scaling.original_positions / (2 * pi);
  const Tensor kept = ((turns - scaling.low) / (scaling.high - scaling.low)).clamp(0, 1);
  return frequencies * (kept + (1 - kept) / scaling.factor);
}

Tensor noted(const Pass& pass, const std::string& module, const Tensor& output) {
  if (pass.outputs == nullptr || output.dim() != 2) return output;
  if (output.requires_grad()) output.retain_grad();
  return (*pass.outputs)[module] = output;
}

}  // namespace

bool Pass::has(const std::string& name) const { return trainable.contains(name) || checkpoint.has(name); }

Tensor Pass::operator[](const std::string& name) const {
  return trainable.contains(name) ? trainable.at(name) : checkpoint.frozen(name).to(at::kDouble);
}

Tensor embed(const Pass& pass, const std::string& module, const Tensor& ids, std::int64_t ungraded_id) {
  const std::string name = module + ".weight";
  const Tensor& table =
      pass.trainable.contains(name) ? pass.trainable.at(name) : pass.checkpoint.frozen(name);
  const Tensor y = at::embedding(table, ids, ungraded_id).to(at::kDouble);
  const auto adapted = adapter_of(pass.job.adapter).embedding;
  return noted(pass, module, adapted != nullptr ? adapted(pass, module, ids, ungraded_id, y) : y);
}

Tensor linear(const Pass& pass, const std::string& module, const Tensor& x, const std::string& tied_to) {
  const std::string name = (tied_to.empty() ? module : tied_to) + ".weight";
  const bool trains = pass.trainable.contains(name);
  Tensor weight = trains ? pass.trainable.at(name) : pass.checkpoint.frozen(name);
  const Model& model = model_of(pass.job.shape);
  if (model.is_transposed && module.starts_with(model.anatomy.layers)) weight = weight.t();
  Tensor y = trains ? x.matmul(weight.t()) : times_frozen(x, weight);
  if (const auto adapted = adapter_of(pass.job.adapter).linear) y = adapted(pass, module, weight, x, y);
  return noted(pass, module, pass.has(module + ".bias") ? y + pass[module + ".bias"] : y);
}

Tensor normalised(const Pass& pass, const Tensor& x) {
  return x * (x.square().mean(-1, true) + pass.job.shape.norm_epsilon).rsqrt();
}

Tensor rms_norm(const Pass& pass, const std::string& module, const Tensor& x) {
  return noted(pass, module, normalised(pass, x) * pass[module + ".weight"]);
}

Tensor layer_norm(const Pass& pass, const std::string& module, const Tensor& x) {
  return noted(pass, module, rms_norm(pass, module, x - x.mean(-1, true)) + pass[module + ".bias"]);
}

Tensor swish(const Tensor& x) { return x * x.sigmoid(); }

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

Tensor by_head_size(const Pass& pass, const Tensor& products) {
  return products / std::sqrt(pass.job.shape.head_size);
}

Tensor attend(const Pass& pass, int layer, const Tensor& queries, Tensor keys, Tensor values, int window,
              Scoring scoring) {
  const std::int64_t tokens = queries.size(1);
  Tensor allowed = pass.allowed;
  if (window > 0) {
    // Packed documents that attend to each other have no positions in common to go by.
    const Tensor places = pass.misreading.documents_attend ? at::arange(tokens) : pass.positions;
    allowed = allowed & (places.unsqueeze(1) - places < window);
    // Padding that a misreading follows may have no token in its window.
    allowed = allowed | (at::eye(tokens, at::kBool) & ~allowed.any(-1, true));
  }
  if (const auto prefix_of = adapter_of(pass.job.adapter).prefix) {
    const Tensor prefix = prefix_of(pass, layer);
    keys = at::cat({split_heads(pass, prefix.select(1, 0)), keys}, 1);
    values = at::cat({split_heads(pass, prefix.select(1, 1)), values}, 1);
    allowed = at::cat({allowed.new_ones({tokens, prefix.size(0)}), allowed}, 1);
  }
  const std::int64_t group = queries.size(0) / keys.size(0);
  const Tensor scores = scoring(pass, queries.matmul(keys.repeat_interleave(group, 0).transpose(1, 2)));
  const Tensor shares = scores.masked_fill(~allowed, -INFINITY).softmax(-1);
  return shares.matmul(values.repeat_interleave(group, 0)).transpose(0, 1).reshape({tokens, -1});
}

Tensor chosen_experts(const Shape& shape, const Tensor& routes) {
  const Tensor likeliest = std::get<1>(routes.topk(shape.chosen_experts, -1));
  return at::zeros(routes.sizes(), at::kDouble).scatter(-1, likeliest, 1);
}

Tensor load_balancing_loss(const Shape& shape, const std::vector<Tensor>& routes) {
  const Tensor all = at::cat(routes);
  return shape.experts * (chosen_experts(shape, all).mean(0) * all.mean(0)).sum();
}

Tensor cross_entropy(const Tensor& logits, const Tensor& labels, double smoothing) {
  const Tensor surprise = -logits.log_softmax(-1);
  return (1 - smoothing) * surprise.gather(1, labels.unsqueeze(1)).sum() +
         smoothing * surprise.mean(-1).sum();
}

}  // namespace tunefork
