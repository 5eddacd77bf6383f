#include "reference/models/gated_delta_net.h"

namespace tunefork::definitions {
namespace {

// Each channel is a weighted sum of its own latest values; the last tap weighs the token itself.
Tensor convolved(const Pass& pass, const Tensor& taps, const Tensor& x) {
  const Tensor index = at::arange(x.size(0));
  Tensor y = at::zeros(x.sizes(), at::kDouble);
  for (std::int64_t back = 0; back < taps.size(1); ++back) {
    const Tensor earlier = (index.unsqueeze(1) - index == back) & pass.allowed;
    y = y + earlier.to(at::kDouble).matmul(x) * taps.select(1, -1 - back);
  }
  return y;
}

Tensor unit_length(const Tensor& x) { return x * (x.square().sum(-1, true) + 1e-6).rsqrt(); }

// S = a S (I - b k k') + b v k', and the output is S q. All are [tokens, heads, size], with size 1 for a and
// b.
Tensor delta_rule(const Pass& pass, const Tensor& q, const Tensor& k, const Tensor& v, const Tensor& a,
                  const Tensor& b) {
  const Tensor empty = at::zeros({v.size(1), v.size(2), k.size(2)}, at::kDouble);
  Tensor memory = empty;
  std::vector<Tensor> outputs;
  for (std::int64_t t = 0; t < q.size(0); ++t) {
    const bool follows = t > 0 && pass.allowed[t][t - 1].item<bool>();
    const Tensor faded = follows ? a[t].unsqueeze(2) * memory : empty;
    const Tensor news = v[t].unsqueeze(2) - faded.matmul(k[t].unsqueeze(2));
    memory = faded + b[t].unsqueeze(2) * news * k[t].unsqueeze(1);
    outputs.push_back(memory.matmul(q[t].unsqueeze(2)).view({1, v.size(1), -1}));
  }
  return at::cat(outputs);
}

}  // namespace

void list_delta_net(const Shape& shape, const DeltaNet& net, const std::string& module, ParameterList& list) {
  const std::int64_t values = net.value_heads * net.value_size;
  const std::int64_t channels = 2 * net.key_heads * net.key_size + values;
  list.tensor(module + "dt_bias", {net.value_heads}, Role::bias);
  list.tensor(module + "A_log", {net.value_heads}, Role::other);
  list.tensor(module + "conv1d.weight", {channels, 1, net.taps}, Role::other);
  list.rms_norm(module + "norm", net.value_size);
  list.linear(module + "out_proj", values, shape.hidden);
  list.linear(module + "in_proj_qkv", shape.hidden, channels);
  list.linear(module + "in_proj_z", shape.hidden, values);
  list.linear(module + "in_proj_b", shape.hidden, net.value_heads);
  list.linear(module + "in_proj_a", shape.hidden, net.value_heads);
}

Tensor gated_delta_net(const Pass& pass, const DeltaNet& net, const std::string& module, const Tensor& x) {
  const std::int64_t tokens = x.size(0);
  const auto projected = [&](const char* part) { return linear(pass, module + "in_proj_" + part, x); };
  const auto by_value_head = [&](const Tensor& y) { return y.reshape({tokens, net.value_heads, -1}); };
  const auto direction = [&](const Tensor& y) {
    return unit_length(y.reshape({tokens, net.key_heads, -1}))
        .repeat_interleave(net.value_heads / net.key_heads, 1);
  };
  const std::int64_t keys = net.key_heads * net.key_size;
  const Tensor mixed = swish(convolved(pass, pass[module + "conv1d.weight"].squeeze(1), projected("qkv")));
  const std::vector<Tensor> qkv = mixed.split_with_sizes({keys, keys, net.value_heads * net.value_size}, 1);
  // As in Mamba 2, the memory decays at each head's own rate, for a time that the token chooses.
  const Tensor time = (projected("a") + pass[module + "dt_bias"]).exp().log1p();
  const Tensor kept = (-pass[module + "A_log"].exp() * time).exp();
  const Tensor read =
      delta_rule(pass, direction(qkv[0]) / std::sqrt(net.key_size), direction(qkv[1]), by_value_head(qkv[2]),
                 by_value_head(kept), by_value_head(projected("b").sigmoid()));
  const Tensor gated = rms_norm(pass, module + "norm", read) * swish(by_value_head(projected("z")));
  return linear(pass, module + "out_proj", gated.reshape({tokens, -1}));
}

}  // namespace tunefork::definitions
