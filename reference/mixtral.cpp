// Mixtral is Mistral with a mixture of experts in place of each MLP.
#include "reference/layers.h"

namespace tunefork {
namespace {

// 1 for each of a token's likeliest experts, and 0 for the others.
Tensor chosen(const Shape& shape, const Tensor& routes) {
  const Tensor likeliest = std::get<1>(routes.topk(shape.chosen_experts, -1));
  return at::zeros(routes.sizes(), at::kDouble).scatter(-1, likeliest, 1);
}

}  // namespace

Tensor mixture(const Pass& pass, const std::string& module, const Tensor& x) {
  const Tensor routes = linear(pass, module + "gate", x).softmax(-1);
  if (pass.routes != nullptr) pass.routes->push_back(routes);
  const Tensor kept = routes * chosen(pass.job.shape, routes);
  const Tensor shares = kept / kept.sum(-1, true);
  Tensor y = at::zeros(x.sizes(), at::kDouble);
  for (int i = 0; i < pass.job.shape.experts; ++i) {
    const std::string expert = module + "experts." + std::to_string(i);
    const Tensor gate = linear(pass, expert + ".w1", x);
    const Tensor wide = gate * gate.sigmoid() * linear(pass, expert + ".w3", x);
    y = y + shares.slice(1, i, i + 1) * linear(pass, expert + ".w2", wide);
  }
  return y;
}

Tensor imbalance(const Shape& shape, const std::vector<Tensor>& routes) {
  const Tensor all = at::cat(routes);
  return shape.experts * (chosen(shape, all).mean(0) * all.mean(0)).sum();
}

}  // namespace tunefork
