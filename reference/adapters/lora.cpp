// Hu et al., "LoRA: Low-Rank Adaptation of Large Language Models".
#include "reference/adapters/lora.h"

#include <algorithm>

#include "reference/parameters.h"

namespace tunefork {
namespace {

double lora_scale(const AdapterSettings& adapter) {
  return adapter.alpha / (adapter.rank_stabilised ? std::sqrt(adapter.rank) : adapter.rank);
}

const std::vector<std::string>& targets_of(const Job& job) {
  return job.adapter.targets.empty() ? model_of(job.shape).anatomy.attention : job.adapter.targets;
}

// peft's rule: a name selects the modules whose path ends with it.
bool selected(const std::string& module, const std::vector<std::string>& names) {
  return std::ranges::any_of(names, [&](const auto& name) { return ("." + module).ends_with("." + name); });
}

Keywords lora_config(const Job& job) {
  const AdapterSettings& adapter = job.adapter;
  // Only the stack knows the modules of an architecture that the reference lacks.
  const Expression targets = has_own_oracle(job) ? named("lora_targets") : targets_of(job);
  Keywords config{{"r", adapter.rank},
                  {"lora_alpha", adapter.alpha},
                  {"target_modules", adapter.all_linear ? "all-linear" : targets}};
  config.set_if(adapter.rank_stabilised, "use_rslora", true);
  config.set_if(!adapter.also_train.empty(), "modules_to_save", adapter.also_train);
  config.set_if(has_own_oracle(job) && job.objective.head != Head::causal, "modules_to_save",
                named("head_modules"));
  return config;
}

std::vector<Parameter> lora_parameters(const Job& job) {
  const std::int64_t rank = job.adapter.rank;
  std::vector<Parameter> base = checkpoint_parameters(job.shape);
  if (job.shape.tied) base.push_back({"lm_head.weight", {vocabulary(job), job.shape.hidden}});
  std::vector<Parameter> added;
  for (const Parameter& weight : base) {
    if (weight.shape.size() != 2 || weight.role == Role::other) continue;
    const std::string module = weight.name.substr(0, weight.name.rfind('.'));
    const bool is_table = weight.role == Role::embedding;
    if (job.adapter.all_linear ? is_table || module == "lm_head" : !selected(module, targets_of(job)))
      continue;
    const bool in_first = weight.role != Role::linear;
    const std::int64_t in = weight.shape[in_first ? 0 : 1];
    const std::int64_t out = weight.shape[in_first ? 1 : 0];
    if (is_table) {
      added.push_back({module + ".lora_embedding_A", {rank, in}, Role::zero});
      added.push_back({module + ".lora_embedding_B", {out, rank}, Role::linear});
    } else {
      added.push_back({module + ".lora_A.weight", {rank, in}, Role::linear});
      added.push_back({module + ".lora_B.weight", {out, rank}, Role::zero});
    }
  }
  return added;
}

Tensor lora_linear(const Pass& pass, const std::string& module, const Tensor&, const Tensor& x,
                   const Tensor& y) {
  if (!pass.has(module + ".lora_A.weight")) return y;
  const Tensor narrow = x.matmul(pass[module + ".lora_A.weight"].t());
  return y + lora_scale(pass.job.adapter) * narrow.matmul(pass[module + ".lora_B.weight"].t());
}

Tensor lora_embedding(const Pass& pass, const std::string& module, const Tensor& ids,
                      std::int64_t ungraded_id, const Tensor& y) {
  if (!pass.has(module + ".lora_embedding_A")) return y;
  const Tensor narrow = at::embedding(pass[module + ".lora_embedding_A"].t(), ids, ungraded_id);
  return y + lora_scale(pass.job.adapter) * narrow.matmul(pass[module + ".lora_embedding_B"].t());
}

}  // namespace

Tensor lora_product(const Pass& pass, const std::string& module) {
  const bool is_table = pass.has(module + ".lora_embedding_A");
  const Tensor a = pass[module + (is_table ? ".lora_embedding_A" : ".lora_A.weight")];
  const Tensor b = pass[module + (is_table ? ".lora_embedding_B" : ".lora_B.weight")];
  return lora_scale(pass.job.adapter) * b.matmul(a);
}

Adapter definitions::lora() {
  return {.title = "LoRA",
          .config_class = "LoraConfig",
          .is_low_rank = true,
          .config = lora_config,
          .parameters = lora_parameters,
          .linear = lora_linear,
          .embedding = lora_embedding};
}

}  // namespace tunefork
