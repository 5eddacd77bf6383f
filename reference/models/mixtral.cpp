// Mixtral is Llama with a mixture of experts in place of each MLP.
#include <nlohmann/json.hpp>

#include "reference/models/llama.h"

namespace tunefork::definitions {
namespace {

void list_experts(const Shape& shape, const std::string& module, ParameterList& list) {
  list.linear(module + "gate", shape.hidden, shape.experts);
  for (int i = 0; i < shape.experts; ++i) {
    const std::string expert = numbered(module + "experts", i);
    list.linear(expert + "w1", shape.hidden, shape.mlp);
    list.linear(expert + "w3", shape.hidden, shape.mlp);
    list.linear(expert + "w2", shape.mlp, shape.hidden);
  }
}

// Each token goes through the experts that its router finds likeliest, weighted by their share among those.
Tensor mixture(const Pass& pass, const std::string& module, const Tensor& x) {
  const Tensor shares = expert_shares(pass, module + "gate", x);
  Tensor y = at::zeros(x.sizes(), at::kDouble);
  for (int i = 0; i < pass.job.shape.experts; ++i) {
    const std::string expert = numbered(module + "experts", i);
    const Tensor wide = swish(linear(pass, expert + "w1", x)) * linear(pass, expert + "w3", x);
    y = y + shares.slice(1, i, i + 1) * linear(pass, expert + "w2", wide);
  }
  return y;
}

nlohmann::json mixtral_config(const Shape& shape, double dropout) {
  nlohmann::json config = llama_config(shape, dropout);
  config.update({{"num_local_experts", shape.experts},
                 {"num_experts_per_tok", shape.chosen_experts},
                 {"sliding_window", nullptr}});
  return config;
}

}  // namespace

Model mixtral() {
  // clang-format off
  Model model = llama_relative("mixtral", "MixtralDecoderLayer", {
      {{.id = "mixtral-8x7b", .hidden = 4096, .mlp = 14336, .layers = 32, .heads = 32, .kv_heads = 8,
        .head_size = 128, .vocabulary = 32000, .positions = 32768, .rotary_base = 1e6, .experts = 8,
        .chosen_experts = 2}, {4, 2, 6}}},
      {.mlp_module = "block_sparse_moe.", .list_mlp = list_experts, .mlp = mixture});
  // clang-format on
  model.config = mixtral_config;
  return model;
}

}  // namespace tunefork::definitions
