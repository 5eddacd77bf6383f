#include "records/feature.h"

namespace tunefork {
namespace {

const char* words_for(Api api) {
  switch (api) {
    case Api::llama3_rotary_scaling: return "Llama 3 rotary scaling";
    case Api::data_loader_configuration: return "DataLoaderConfiguration";
    case Api::parallelism_config: return "parallelism_config";
    case Api::ulysses: return "Ulysses";
    case Api::tensor_parallelism_on_dtensors:
      return "tensor parallelism on DTensors, which tunefork can read";
    case Api::fsdp2: return "FSDP2";
    case Api::fsdp2_by_default: return "FSDP2 by default";
    case Api::fsdp2_consolidated_saving: return "consolidated saving under FSDP2";
    case Api::fused_adamw_on_cpu: return "fused AdamW on a CPU";
    case Api::all_linear: return "all-linear";
    case Api::bitsandbytes_on_cpu: return "bitsandbytes on a CPU";
    case Api::sdpa_kernel: return "sdpa_kernel";
    case Api::flash_kernel: return "flash kernel in its build of torch";
    case Api::cudnn_kernel: return "cuDNN kernel in its build of torch";
    case Api::tf32: return "TF32 in its build of torch";
    case Api::hub_kernel_switch: return "Hub kernels that one job can switch on";
    case Api::falcon2: return "Falcon 2";
    case Api::sft_config: return "SFTConfig";
    case Api::flattening_collator: return "DataCollatorWithFlattening";
    case Api::split_packing: return "packing that splits long documents";
    case Api::deepspeed_rate_from_optimizer: return "WarmupLR that takes its rates from the optimizer";
    case Api::bitsandbytes_optimizers_on_cpu: return "optimizers of bitsandbytes on a CPU";
    case Api::muon: return "Muon";
    case Api::replaceable_flash_attention: return "FlashAttention path whose kernels can be replaced";
    case Api::trl_triton_head: return "Triton kernels for the head in TRL";
    case Api::compiler_stance: return "switch that turns torch.compile off";
  }
  __builtin_unreachable();
}

std::string class_of(Options options) {
  switch (options) {
    case Options::training_arguments: return "TrainingArguments";
    case Options::sft_config: return "SFTConfig";
    case Options::lora_config: return "LoraConfig";
    case Options::distributed_config: return "DistributedConfig";
  }
  __builtin_unreachable();
}

}  // namespace

Feature::Feature(Api api) : Feature(Kind::api, words_for(api)) {}

Feature Feature::package(const std::string& name) { return {Kind::package, name}; }

Feature Feature::parameter(Options options, const std::string& name) {
  return {Kind::api, name + " in " + class_of(options), class_of(options)};
}

Feature Feature::optimizer(const std::string& name) {
  return {Kind::api, name + " in OptimizerNames", "OptimizerNames"};
}

Feature Feature::schedule(const std::string& name) {
  return {Kind::api, name + " in SchedulerType", "SchedulerType"};
}

Feature Feature::in_trl(const std::string& config, const std::string& what) {
  return {Kind::api, what.empty() ? config : what + " in " + config, config};
}

Feature Feature::lora_start(const std::string& name) {
  return {Kind::api, name + " in init_lora_weights", "init_lora_weights"};
}

Feature Feature::sft_loss(const std::string& name) {
  return {Kind::api, name + " in loss_type", "SFTConfig"};
}

std::string noun_for(Head head) {
  switch (head) {
    case Head::causal: return "causal model";
    case Head::single_label:
    case Head::multi_label:
    case Head::regression: return "classifier";
    case Head::token: return "token classifier";
    case Head::masked: return "masked language model";
    case Head::seq2seq: return "encoder-decoder";
    case Head::image:
    case Head::image_seq2seq: return "model of images and text";
  }
  __builtin_unreachable();
}

Feature Feature::head(Head head, const std::string& model_type) {
  return {Kind::model_type, noun_for(head) + " of type " + model_type};
}

Feature Feature::liger(const std::string& model_type, const std::string& name) {
  return {Kind::api, (name.empty() ? "kernels" : name) + " of Liger for " + model_type, "Liger's patches"};
}

Feature Feature::sdpa(const std::string& model_type) { return {Kind::api, "SDPA for " + model_type}; }

Feature Feature::automatic_device_map(const std::string& model_type) {
  return {Kind::api, "automatic device map for " + model_type};
}

Needs needs_among(const std::vector<std::pair<bool, Feature>>& conditional) {
  Needs needs;
  for (const auto& [applies, feature] : conditional) {
    if (applies) needs.push_back(feature);
  }
  return needs;
}

}  // namespace tunefork
