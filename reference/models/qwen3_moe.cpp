// Qwen Team, "Qwen3 Technical Report": Qwen3 with many narrow experts in place of each MLP, none of them
// shared.
#include <nlohmann/json.hpp>

#include "reference/models/llama.h"

namespace tunefork::definitions {
namespace {

void list_narrow_experts(const Shape& shape, const std::string& module, ParameterList& list) {
  list.linear(module + "gate", shape.hidden, shape.experts);
  for (int i = 0; i < shape.experts; ++i) list_gated_mlp(shape, numbered(module + "experts", i), list);
}

Tensor narrow_experts(const Pass& pass, const std::string& module, const Tensor& x) {
  const Tensor shares = expert_shares(pass, module + "gate", x);
  Tensor y = at::zeros(x.sizes(), at::kDouble);
  for (int i = 0; i < pass.job.shape.experts; ++i)
    y = y + shares.slice(1, i, i + 1) * swiglu(pass, numbered(module + "experts", i), x);
  return y;
}

nlohmann::json qwen3_moe_config(const Shape& shape, double dropout) {
  nlohmann::json config = llama_config(shape, dropout);
  config.update({{"moe_intermediate_size", shape.mlp},
                 {"intermediate_size", shape.mlp * shape.chosen_experts},  // of dense layers, which it lacks
                 {"decoder_sparse_step", 1},
                 {"mlp_only_layers", nlohmann::json::array()},
                 {"num_experts", shape.experts},
                 {"num_experts_per_tok", shape.chosen_experts},
                 {"norm_topk_prob", true}});
  return config;
}

}  // namespace

Model qwen3_moe() {
  // clang-format off
  Model model = llama_relative("qwen3_moe", "Qwen3MoeDecoderLayer", {
      {{.id = "qwen3-30b-a3b", .hidden = 2048, .mlp = 768, .layers = 48, .heads = 32, .kv_heads = 4,
        .head_size = 128, .vocabulary = 151936, .positions = 40960, .norm_epsilon = 1e-6, .rotary_base = 1e6,
        .experts = 128, .chosen_experts = 8}, {4, 2, 6, 32}}},
      {.head_norms = true, .list_mlp = list_narrow_experts, .mlp = narrow_experts});
  // clang-format on
  model.config = qwen3_moe_config;
  return model;
}

}  // namespace tunefork::definitions
