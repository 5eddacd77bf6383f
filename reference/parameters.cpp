#include "reference/parameters.h"

#include <algorithm>

#include "reference/adapters/lora_targets.h"
#include "reference/objective.h"

namespace tunefork {
namespace {

// The stack builds an `other` architecture with its head.
bool adds_head(const Job& job) { return objective_of(job).head != nullptr && !has_own_oracle(job); }

std::vector<std::string> trained_whole(const Job& job) {
  std::vector<std::string> modules = saved_modules(job);
  if (job.adapter.saved_tables != Tables::none && head_follows_embedding(job))
    modules.push_back(model_of(job.shape).anatomy.embedding);
  return modules;
}

bool trains_bias(const Job& job, const std::string& name) {
  if (job.adapter.biases != Biases::lora_only) return job.adapter.biases == Biases::all;
  return std::ranges::any_of(lora_targets_of(job),
                             [&](const LoraTarget& target) { return target.module + ".bias" == name; });
}

}  // namespace

std::vector<Parameter> checkpoint_parameters(const Shape& shape) {
  if (shape.architecture == Architecture::other) return shape.parameters;
  const Model& model = model_of(shape);
  ParameterList list(shape);
  list.table(model.anatomy.embedding, shape.vocabulary);
  model.parameters(shape, list);
  if (!shape.tied) list.linear("lm_head", shape.hidden, shape.vocabulary);
  return list.parameters;
}

std::vector<Parameter> added_parameters(const Job& job) {
  std::vector<Parameter> added = adds_head(job) ? objective_of(job).head(job) : std::vector<Parameter>{};
  if (const auto adapter = adapter_of(job.adapter).parameters)
    std::ranges::copy(adapter(job), std::back_inserter(added));
  for (Parameter& parameter : added) parameter.trainable = true;
  return added;
}

std::vector<Parameter> job_parameters(const Job& job) {
  Shape resized = job.shape;
  resized.vocabulary = vocabulary(job);
  std::vector<Parameter> parameters = checkpoint_parameters(resized);
  if (adds_head(job)) std::erase_if(parameters, [](const auto& p) { return p.name == "lm_head.weight"; });
  const Tables saved = job.adapter.saved_tables;
  if (job.shape.tied && !head_follows_embedding(job) && saved != Tables::embedding)
    parameters.push_back({"lm_head.weight", {vocabulary(job), job.shape.hidden}});
  const std::vector<std::string> modules = trained_whole(job);
  for (Parameter& parameter : parameters) {
    const bool constant = has_own_oracle(job) && !parameter.trainable;
    const bool in_whole_module = std::ranges::any_of(modules, [&](const std::string& module) {
      return ("." + parameter.name).find("." + module + ".") != std::string::npos;
    });
    parameter.trainable = (job.adapter.method == Method::full && !constant) || in_whole_module ||
                          (parameter.role == Role::bias && trains_bias(job, parameter.name));
  }
  std::ranges::copy(added_parameters(job), std::back_inserter(parameters));
  return parameters;
}

}  // namespace tunefork
