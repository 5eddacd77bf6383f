#include "reference/layers.h"

#include <numbers>

#include "base/errors.h"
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

// Of a batch's places along `dimension`, the row's. Those beyond the batch's width are virtual tokens, in
// front.
Tensor own_places(const Pass& pass, const Tensor& mask, std::int64_t dimension, std::int64_t count) {
  const std::int64_t size = mask.size(dimension);
  const Tensor places = at::arange(count);
  const Tensor is_real = places >= size - pass.seen->width;
  return mask.index_select(dimension, (places + is_real * pass.offset.column).clamp_max(size - 1));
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

Tensor expert_linear(const Pass& pass, const std::string& name, int expert, const Tensor& x) {
  const Tensor y = pass.trainable.contains(name) ? x.matmul(pass.trainable.at(name)[expert])
                                                 : times_frozen(x, pass.checkpoint.frozen(name)[expert].t());
  return y + pass[name + "_bias"][expert];
}

Tensor dropout(const Pass& pass, const std::string& name, const Tensor& x, double rate) {
  if (rate == 0) return x;
  if (pass.dropout_rates != nullptr) (*pass.dropout_rates)[name] = rate;
  if (pass.seen == nullptr || !pass.seen->dropout_masks.contains(name)) return x;
  const Array& all = pass.seen->dropout_masks.at(name);
  Tensor kept = tensor_of(widened(all)).view(all.shape)[pass.offset.line] != 0;
  if (kept.dim() < x.dim()) kept = kept.expand({x.size(0), -1});  // Of a pooler, which is given one token.
  if (kept.dim() == 2) kept = own_places(pass, kept, 0, x.size(0));
  if (kept.dim() == 3) kept = own_places(pass, own_places(pass, kept, 1, x.size(1)), 2, x.size(-1));
  if (kept.sizes() != x.sizes()) throw CannotJudge("the dropout mask of " + name + " has an unknown layout");
  return x * kept / (1 - rate);
}

Tensor normalised(const Pass& pass, const Tensor& x) {
  return x * (x.square().mean(-1, true) + pass.job.shape.norm_epsilon).rsqrt();
}

Tensor rms_norm(const Pass& pass, const std::string& module, const Tensor& x) {
  return noted(pass, module, normalised(pass, x) * pass[module + ".weight"]);
}

Tensor offset_norm(const Pass& pass, const std::string& module, const Tensor& x) {
  return noted(pass, module, normalised(pass, x) * (1 + pass[module + ".weight"]));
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

Tensor rotary_frequencies(double base, std::int64_t width) {
  return (-std::log(base) * (at::arange(0, width, 2, at::kDouble) / width)).exp();
}

Tensor rotate(const Pass& pass, const Tensor& heads, const Tensor& frequencies) {
  const Tensor angles = pass.positions.unsqueeze(1) * frequencies;
  // Element i pairs with element i + pairs.
  const std::int64_t pairs = frequencies.size(0);
  const std::vector<Tensor> parts = heads.split_with_sizes({pairs, pairs, heads.size(-1) - 2 * pairs}, -1);
  return at::cat({parts[0] * angles.cos() - parts[1] * angles.sin(),
                  parts[1] * angles.cos() + parts[0] * angles.sin(), parts[2]},
                 -1);
}

Tensor rotate(const Pass& pass, const Tensor& heads) {
  const Shape& shape = pass.job.shape;
  const Tensor plain = rotary_frequencies(shape.rotary_base, shape.head_size);
  return rotate(pass, heads, shape.rotary_scaling ? rescaled(plain, *shape.rotary_scaling) : plain);
}

Tensor by_head_size(const Pass& pass, const Tensor& products) {
  return products / std::sqrt(pass.job.shape.head_size);
}

Tensor attend(const Pass& pass, int layer, const Tensor& queries, Tensor keys, Tensor values, int window,
              Scoring scoring, const Tensor& sinks) {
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
  Tensor rivals = scores.masked_fill(~allowed, -INFINITY);
  if (sinks.defined()) rivals = at::cat({rivals, sinks.view({-1, 1, 1}).expand({-1, tokens, 1})}, -1);
  const double rate = model_of(pass.job.shape).has_attention_dropout ? pass.job.model.dropout : 0;
  const Tensor shares = dropout(pass, "attention." + std::to_string(layer),
                                rivals.softmax(-1).narrow(-1, 0, keys.size(1)), rate);
  return shares.matmul(values.repeat_interleave(group, 0)).transpose(0, 1).reshape({tokens, -1});
}

Tensor chosen_experts(const Shape& shape, const Tensor& routes) {
  const Tensor likeliest = std::get<1>(routes.topk(shape.chosen_experts, -1));
  return at::zeros(routes.sizes(), at::kDouble).scatter(-1, likeliest, 1);
}

Tensor expert_shares(const Pass& pass, const std::string& router, const Tensor& x) {
  const Tensor routes = linear(pass, router, x).softmax(-1);
  const Tensor kept = routes * chosen_experts(pass.job.shape, routes);
  Tensor shares = kept / kept.sum(-1, true);
  if (pass.routes == nullptr) return shares;
  switch (pass.misreading.router_output) {
    case RouterOutput::logits: pass.routes->push_back(routes); break;
    case RouterOutput::probabilities: pass.routes->push_back(routes.softmax(-1)); break;
    case RouterOutput::shares_of_chosen: pass.routes->push_back(shares.softmax(-1)); break;
  }
  return shares;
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
