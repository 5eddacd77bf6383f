// Something that a job needs and that a stack may lack. The drivers' probes.py looks for each by its name.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "records/seams.h"

namespace tunefork {

// Those that take a probe of their own.
enum class Api {
  llama3_rotary_scaling,
  data_loader_configuration,
  parallelism_config,
  ulysses,
  tensor_parallelism_on_dtensors,
  fsdp2,
  fsdp2_by_default,
  fsdp2_consolidated_saving,
  fused_adamw_on_cpu,
  all_linear,
  bitsandbytes_on_cpu,
  sdpa_kernel,
  flash_kernel,
  cudnn_kernel,
  tf32,
  hub_kernel_switch,
  falcon2,
  sft_config,
  flattening_collator,
  split_packing,
  deepspeed_rate_from_optimizer,
  bitsandbytes_optimizers_on_cpu,
  muon,
  replaceable_flash_attention,
  trl_triton_head,
  compiler_stance,
};

// The classes whose every parameter is looked for.
enum class Options { training_arguments, sft_config, lora_config, distributed_config };

struct Feature {
  enum class Kind { package, model_type, api };

  Feature(Api api);  // NOLINT(google-explicit-constructor)
  static Feature package(const std::string& name);
  static Feature parameter(Options options, const std::string& name);
  // A value of TrainingArguments' `optim`.
  static Feature optimizer(const std::string& name);
  // A value of its `lr_scheduler_type`.
  static Feature schedule(const std::string& name);
  // One of TRL's configs, such as "DPOConfig", or something that it has.
  static Feature in_trl(const std::string& config, const std::string& what = "");
  // A value of LoraConfig's `init_lora_weights`.
  static Feature lora_start(const std::string& name);
  // A value of SFTConfig's `loss_type`.
  static Feature sft_loss(const std::string& name);
  static Feature head(Head head, const std::string& model_type);
  // One of Liger's switches for that type, or with none, any.
  static Feature liger(const std::string& model_type, const std::string& name = "");
  static Feature sdpa(const std::string& model_type);
  static Feature automatic_device_map(const std::string& model_type);

  Kind kind;
  std::string name;   // completes "the stack has no ..."
  std::string probe;  // the name under which an error is reported, if looking for this raises

 private:
  Feature(Kind kind, const std::string& name, const std::string& probe = "")
      : kind(kind), name(name), probe(probe.empty() ? name : probe) {}
};

// What a model with that head is called: "causal model", "classifier", ...
std::string noun_for(Head head);

// In the order in which they are looked for, since a broken package leaves its APIs unknown.
using Needs = std::vector<Feature>;

// The features whose conditions hold.
Needs needs_among(const std::vector<std::pair<bool, Feature>>& conditional);

}  // namespace tunefork
