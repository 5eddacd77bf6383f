// Liu et al., "DoRA: Weight-Decomposed Low-Rank Adaptation". LoRA gives each row of a weight its direction,
// and a trained vector its length.
#include "reference/adapters/lora.h"
#include "reference/adapters/lora_targets.h"
#include "reference/checkpoint.h"
#include "reference/parameters.h"

namespace tunefork::definitions {
namespace {

std::string magnitude_of(const std::string& module) { return module + ".lora_magnitude_vector.weight"; }

std::vector<Parameter> dora_parameters(const Job& job) {
  std::vector<Parameter> added;
  for (const Parameter& parameter : lora().parameters(job)) {
    added.push_back(parameter);
    if (parameter.name.ends_with(".lora_B.weight") || parameter.name.ends_with(".lora_embedding_B")) {
      const std::string module = parameter.name.substr(0, parameter.name.rfind(".lora_"));
      added.push_back({magnitude_of(module), {parameter.shape[0]}, Role::other});
    }
  }
  return added;
}

// Each row starts at its pretrained length, so that the model starts as it was.
Tensor dora_start(const Job& job, const Checkpoint& checkpoint, const std::string& name) {
  const auto lengths = [&](const std::string& weight, int inputs) {
    return checkpoint.stored(weight).to(at::kDouble).square().sum(inputs).sqrt();
  };
  for (const LoraTarget& target : lora_targets_of(job)) {
    // A random branch is part of the weight whose length it starts at.
    if (name == magnitude_of(target.module) && job.adapter.start != Start::random)
      return lengths(target.weight, target.role == Role::linear ? 1 : 0);
  }
  return lora().start(job, checkpoint, name);
}

// As in section 4.3, the lengths that it divides by are constants to the gradient.
Tensor with_magnitude(const Pass& pass, const std::string& module, const Tensor& weight, const Tensor& y) {
  const Tensor adapted = weight.to(at::kDouble) + lora_product(pass, module);
  return y * pass[magnitude_of(module)] / adapted.detach().square().sum(1).sqrt();
}

Tensor dora_linear(const Pass& pass, const std::string& module, const Tensor& weight, const Tensor& x,
                   const Tensor& y) {
  if (!pass.has(magnitude_of(module))) return lora().linear(pass, module, weight, x, y);
  return with_magnitude(pass, module, weight, lora().linear(pass, module, weight, x, y));
}

Tensor dora_embedding(const Pass& pass, const std::string& module, const Tensor& ids,
                      std::int64_t ungraded_id, const Tensor& y) {
  if (!pass.has(magnitude_of(module))) return lora().embedding(pass, module, ids, ungraded_id, y);
  return with_magnitude(pass, module, pass[module + ".weight"].t(),
                        lora().embedding(pass, module, ids, ungraded_id, y));
}

}  // namespace

Adapter dora() {
  Adapter adapter = lora();
  adapter.title = "DoRA";
  adapter.needs = [](const Job&) { return Needs{Feature::parameter(Options::lora_config, "use_dora")}; };
  adapter.config = [](const Job& job) {
    Keywords config = lora().config(job);
    config.set("use_dora", true);
    return config;
  };
  adapter.parameters = dora_parameters;
  adapter.start = dora_start;
  adapter.linear = dora_linear;
  adapter.embedding = dora_embedding;
  return adapter;
}

}  // namespace tunefork::definitions
