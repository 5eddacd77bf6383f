#include "reference/adapters/lora_targets.h"

#include <algorithm>
#include <cmath>

#include "reference/model.h"
#include "reference/parameter_list.h"
#include "reference/parameters.h"

namespace tunefork {
namespace {

bool is_named(const std::string& module, const std::string& name) {
  return ("." + module).ends_with("." + name);
}

std::vector<std::string> with_tables(const Job& job, std::vector<std::string> names, Tables tables) {
  const std::string& embedding = model_of(job.shape).anatomy.embedding;
  if (tables == Tables::embedding || tables == Tables::both)
    names.push_back(embedding.substr(embedding.rfind('.') + 1));
  if (tables == Tables::head || tables == Tables::both) names.emplace_back("lm_head");
  return names;
}

std::optional<LoraTarget> as_target(const Parameter& weight) {
  const std::string module = weight.name.substr(0, weight.name.rfind('.'));
  const std::vector<std::int64_t>& size = weight.shape;
  switch (weight.role) {
    case Role::linear: return LoraTarget{module, weight.name, weight.role, size.at(1), size.at(0)};
    case Role::embedding:
    case Role::transposed_linear: return LoraTarget{module, weight.name, weight.role, size.at(0), size.at(1)};
    case Role::experts:
      return LoraTarget{weight.name, weight.name, weight.role, size.at(2), size.at(1), size[0]};
    case Role::transposed_experts:
      return LoraTarget{weight.name, weight.name, weight.role, size.at(1), size.at(2), size[0]};
    case Role::norm:
    case Role::bias:
    case Role::zero:
    case Role::other: break;
  }
  return std::nullopt;
}

// Before any is excluded.
std::vector<LoraTarget> named_targets(const Job& job) {
  Shape resized = job.shape;
  resized.vocabulary = vocabulary(job);
  std::vector<Parameter> weights = checkpoint_parameters(resized);
  if (job.shape.tied) weights.push_back({"lm_head.weight", {vocabulary(job), job.shape.hidden}});
  const std::vector<std::string> names = target_names(job);
  std::vector<LoraTarget> targets;
  for (const Parameter& weight : weights) {
    const std::optional<LoraTarget> target = as_target(weight);
    // A tensor of experts is no module, and only `target_parameters` reaches it.
    if (!target || (target->module == weight.name && !has_own_oracle(job))) continue;
    const bool chosen =
        job.adapter.all_linear
            ? weight.role != Role::embedding && target->module != "lm_head"
            : std::ranges::any_of(names, [&](const auto& name) { return is_named(target->module, name); });
    if (chosen) targets.push_back(*target);
  }
  return targets;
}

}  // namespace

std::vector<std::string> target_names(const Job& job) {
  const AdapterSettings& adapter = job.adapter;
  return with_tables(job, adapter.targets.empty() ? model_of(job.shape).anatomy.attention : adapter.targets,
                     adapter.adapted_tables);
}

std::vector<std::string> saved_modules(const Job& job) {
  return with_tables(job, job.adapter.also_train, job.adapter.saved_tables);
}

std::string excluded_module(const Job& job) {
  const std::string layers = model_of(job.shape).anatomy.layers;
  for (const LoraTarget& target : named_targets(job)) {
    if (target.module.starts_with(layers)) return target.module;
  }
  return "";
}

std::vector<LoraTarget> lora_targets_of(const Job& job) {
  std::vector<LoraTarget> targets = named_targets(job);
  if (has_own_oracle(job)) return targets;  // they are named one by one
  const std::string excluded = job.adapter.excludes_module ? excluded_module(job) : "";
  const std::string last_layer = numbered(model_of(job.shape).anatomy.layers, job.shape.layers - 1);
  std::erase_if(targets, [&](const LoraTarget& target) {
    return target.module == excluded ||
           (job.adapter.last_layer_only && !target.module.starts_with(last_layer));
  });
  return targets;
}

int lora_rank(const Job& job, const std::string& module) {
  const bool other =
      job.adapter.other_rank > 0 && is_named(module, model_of(job.shape).anatomy.attention.back());
  return other ? job.adapter.other_rank : job.adapter.rank;
}

double lora_scale(const Job& job, const std::string& module) {
  const AdapterSettings& adapter = job.adapter;
  const bool other =
      adapter.other_alpha > 0 && is_named(module, model_of(job.shape).anatomy.attention.front());
  const int rank = lora_rank(job, module);
  return (other ? adapter.other_alpha : adapter.alpha) / (adapter.rank_stabilised ? std::sqrt(rank) : rank);
}

bool head_follows_embedding(const Job& job) {
  return job.shape.tied && (job.adapter.saved_tables == Tables::none || job.adapter.keeps_tie);
}

}  // namespace tunefork
