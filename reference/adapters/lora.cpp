// Hu et al., "LoRA: Low-Rank Adaptation of Large Language Models".
#include "reference/adapters/lora.h"

#include <fmt/ranges.h>

#include <numeric>

#include "base/enums.h"
#include "reference/adapter.h"
#include "reference/adapters/lora_targets.h"
#include "reference/layers.h"
#include "reference/model.h"

namespace tunefork {
namespace {

Expression target_modules(const Job& job) {
  if (job.adapter.all_linear) return "all-linear";
  // Only the stack knows the modules of an architecture that the reference lacks.
  if (has_own_oracle(job))
    return job.adapter.last_layer_only ? call("within_their_layer", {named("lora_targets")})
                                       : named("lora_targets");
  const std::vector<std::string> names = target_names(job);
  if (job.adapter.targets_by_regex) return fmt::format(R"((.*\.)?({}))", fmt::join(names, "|"));
  return names;
}

Keywords lora_config(const Job& job) {
  const AdapterSettings& adapter = job.adapter;
  const std::vector<std::string>& attention = model_of(job.shape).anatomy.attention;
  Keywords config{
      {"r", adapter.rank}, {"lora_alpha", adapter.alpha}, {"target_modules", target_modules(job)}};
  config.set_if(adapter.every_layer, "target_parameters", named("expert_weights"));
  if (adapter.excludes_module) config.set("exclude_modules", std::vector{excluded_module(job)});
  config.set_if(adapter.last_layer_only, "layers_to_transform",
                std::vector{has_own_oracle(job) ? 1 : job.shape.layers - 1});
  config.set_if(adapter.other_rank > 0, "rank_pattern", OrderedJson{{attention.back(), adapter.other_rank}});
  config.set_if(adapter.other_alpha > 0, "alpha_pattern",
                OrderedJson{{attention.front(), adapter.other_alpha}});
  config.set_if(adapter.rank_stabilised, "use_rslora", true);
  config.set_if(adapter.dropout > 0, "lora_dropout", adapter.dropout);
  config.set_if(adapter.biases != Biases::none, "bias", adapter.biases == Biases::all ? "all" : "lora_only");
  config.set_if(adapter.own_bias, "lora_bias", true);
  config.set_if(adapter.start == Start::random, "init_lora_weights", false);
  config.set_if(adapter.start > Start::random, "init_lora_weights", dashed(adapter.start));
  config.set_if(!saved_modules(job).empty(), "modules_to_save", saved_modules(job));
  config.set_if(has_own_oracle(job) && is_new_head(job.objective.head), "modules_to_save",
                named("head_modules"));
  config.set_if(adapter.keeps_tie, "ensure_weight_tying", true);
  std::vector<int> tokens(trained_tokens);
  std::iota(tokens.begin(), tokens.end(), first_trained_token);
  config.set_if(adapter.trains_tokens, "trainable_token_indices", tokens);
  return config;
}

std::string token_rows(const Job& job) {
  return model_of(job.shape).anatomy.embedding + ".trainable_tokens_delta";
}

std::vector<Parameter> lora_parameters(const Job& job) {
  std::vector<Parameter> added;
  for (const LoraTarget& target : lora_targets_of(job)) {
    const std::string& module = target.module;
    const std::int64_t rank = lora_rank(job, module) * target.experts;
    if (target.role == Role::embedding) {
      added.push_back({module + ".lora_embedding_A", {rank, target.in}, Role::zero});
      added.push_back({module + ".lora_embedding_B", {target.out, rank}, Role::linear});
    } else {
      added.push_back({module + ".lora_A.weight", {rank, target.in}, Role::linear});
      added.push_back({module + ".lora_B.weight", {target.out, rank}, Role::zero});
      if (job.adapter.own_bias) added.push_back({module + ".lora_B.bias", {target.out}, Role::bias});
    }
  }
  if (job.adapter.trains_tokens)
    added.push_back({token_rows(job), {trained_tokens, job.shape.hidden}, Role::embedding});
  return added;
}

Tensor lora_start(const Job& job, const Checkpoint& checkpoint, const std::string& name) {
  if (name != token_rows(job)) return {};
  const Tensor& table = checkpoint.stored(model_of(job.shape).anatomy.embedding + ".weight");
  return table.narrow(0, first_trained_token, trained_tokens);
}

// Two starts move a part of each weight into the adapter: Meng et al., "PiSSA", and Büyükakyüz, "OLoRA".
std::map<std::string, Tensor> lora_residuals(const Job& job, const Checkpoint& checkpoint) {
  std::map<std::string, Tensor> residuals;
  if (job.adapter.start != Start::pissa && job.adapter.start != Start::olora) return residuals;
  for (const LoraTarget& target : lora_targets_of(job)) {
    const auto upright = [&](const Tensor& own) { return target.role == Role::linear ? own : own.t(); };
    const Tensor weight = upright(checkpoint.stored(target.weight).to(at::kDouble));
    const int rank = lora_rank(job, target.module);
    // Both take the weight's projection on a few orthonormal columns.
    const bool principal = job.adapter.start == Start::pissa;
    const Tensor columns =
        (principal ? std::get<0>(at::linalg_svd(weight)) : std::get<0>(at::linalg_qr(weight)))
            .narrow(1, 0, rank);
    const Tensor moved = columns.matmul(columns.t().matmul(weight));
    residuals[target.weight] = upright(weight - (principal ? 1 : lora_scale(job, target.module)) * moved);
  }
  return residuals;
}

// The table with the rows that train in their places.
Tensor with_token_rows(const Pass& pass) {
  const Tensor table = pass[model_of(pass.job.shape).anatomy.embedding + ".weight"];
  return table.slice_scatter(pass[token_rows(pass.job)], 0, first_trained_token,
                             first_trained_token + trained_tokens);
}

Tensor lora_linear(const Pass& pass, const std::string& module, const Tensor&, const Tensor& x,
                   const Tensor& y) {
  const Job& job = pass.job;
  if (job.adapter.trains_tokens && module == "lm_head" && job.shape.tied)
    return x.matmul(with_token_rows(pass).t());
  if (!pass.has(module + ".lora_A.weight")) return y;
  const Tensor dropped = dropout(pass, module + ".lora_dropout", x, job.adapter.dropout);
  Tensor branch =
      dropped.matmul(pass[module + ".lora_A.weight"].t()).matmul(pass[module + ".lora_B.weight"].t());
  if (job.adapter.own_bias) branch = branch + pass[module + ".lora_B.bias"];
  return y + lora_scale(job, module) * branch;
}

Tensor lora_embedding(const Pass& pass, const std::string& module, const Tensor& ids,
                      std::int64_t ungraded_id, const Tensor& y) {
  if (pass.job.adapter.trains_tokens && module == model_of(pass.job.shape).anatomy.embedding)
    return at::embedding(with_token_rows(pass), ids, ungraded_id);
  if (!pass.has(module + ".lora_embedding_A")) return y;
  const Tensor narrow = at::embedding(pass[module + ".lora_embedding_A"].t(), ids, ungraded_id);
  return y + lora_scale(pass.job, module) * narrow.matmul(pass[module + ".lora_embedding_B"].t());
}

}  // namespace

Tensor lora_product(const Pass& pass, const std::string& module, std::int64_t experts) {
  const bool is_table = pass.has(module + ".lora_embedding_A");
  const Tensor a = pass[module + (is_table ? ".lora_embedding_A" : ".lora_A.weight")];
  const Tensor b = pass[module + (is_table ? ".lora_embedding_B" : ".lora_B.weight")];
  if (experts == 1) return lora_scale(pass.job, module) * b.matmul(a);
  // peft saves the experts' A one below the other, and the columns of their B in turns.
  const Tensor each_b = b.view({b.size(0), -1, experts}).permute({2, 0, 1});
  return lora_scale(pass.job, module) * each_b.matmul(a.view({experts, -1, a.size(1)}));
}

Adapter definitions::lora() {
  return {.title = "LoRA",
          .config_class = "LoraConfig",
          .is_low_rank = true,
          .config = lora_config,
          .parameters = lora_parameters,
          .start = lora_start,
          .residuals = lora_residuals,
          .linear = lora_linear,
          .embedding = lora_embedding};
}

}  // namespace tunefork
