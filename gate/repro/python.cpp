#include "gate/repro/python.h"

#include <fmt/ranges.h>

#include "fixtures/config.h"
#include "fixtures/device_maps.h"
#include "fixtures/parameters.h"
#include "fixtures/rows.h"

namespace tunefork {
namespace {

using Json = nlohmann::ordered_json;

template <class Enum>
const char* word(Enum value, std::initializer_list<const char*> words) {
  return words.begin()[static_cast<int>(value)];
}

const char* shard_word(const Job& job) {
  return word(job.sharding.shard, {"full_shard", "shard_grad_op", "hybrid_shard"});
}

void add_fsdp(const Job& job, Json& arguments) {
  const Sharding& sharding = job.sharding;
  const bool second = job.layout.strategy == Strategy::fsdp2;
  // FSDP2's hybrid sharding comes from the device mesh.
  const std::string shard = second && sharding.shard == Shard::hybrid ? "full_shard" : shard_word(job);
  arguments["fsdp"] =
      shard + (sharding.wrap == Wrap::whole_model ? "" : " auto_wrap") + (sharding.offload ? " offload" : "");
  Json& config = arguments["fsdp_config"];
  config = {{"version", second ? 2 : 1},
            {"use_orig_params", sharding.original_parameters ? "true" : "false"}};
  if (job.devices == Devices::cpu) config["sync_module_states"] = "false";
  if (sharding.load_on_first_rank) config["cpu_ram_efficient_loading"] = true;
  if (sharding.wrap != Wrap::by_layer)
    config["auto_wrap_policy"] = sharding.wrap == Wrap::by_size ? "SIZE_BASED_WRAP" : "NO_WRAP";
  if (sharding.wrap == Wrap::by_size) config["min_num_params"] = 1000;
  if (job.sequel != Sequel::none)
    config["state_dict_type"] = sharding.sharded_checkpoint ? "SHARDED_STATE_DICT" : "FULL_STATE_DICT";
}

void add_sft(const Job& job, Json& arguments) {
  arguments["bf16"] = false;
  if (job.writing == Writing::conversation) arguments["assistant_only_loss"] = true;
  if (job.joining == Joining::flattened) arguments.update({{"padding_free", true}, {"max_length", nullptr}});
  if (job.joining == Joining::packed) {
    arguments.update({{"packing", true},
                      {"per_device_train_batch_size", 1},
                      {"max_length", job.batch * make_rows(job).front().tokens.size()}});
  }
}

Json deepspeed_config(const Job& job) {
  const Sharding& sharding = job.sharding;
  const int stage = zero_stage(job.layout);
  Json config{{"zero_optimization", {{"stage", stage}, {"reduce_bucket_size", sharding.bucket}}},
              {"train_micro_batch_size_per_gpu", "auto"},
              {"gradient_accumulation_steps", "auto"},
              {"gradient_clipping", "auto"}};
  if (job.precision == Precision::bf16_autocast || job.autocast_too) config["bf16"] = {{"enabled", "auto"}};
  if (sharding.fp32_accumulation) config["data_types"] = {{"grad_accum_dtype", "fp32"}};
  if (stage == 3) {
    config["zero_optimization"].update(
        {{"stage3_param_persistence_threshold", 0},
         {"stage3_gather_16bit_weights_on_model_save", sharding.gather_to_save}});
  }
  if (sharding.offload) {
    config["zero_optimization"]["offload_optimizer"] = {{"device", "cpu"}};
    config["zero_force_ds_cpu_optimizer"] = false;
  }
  if (sharding.own_optimizer) {
    config["optimizer"] = {{"type", "AdamW"},
                           {"params",
                            {{"lr", "auto"},
                             {"betas", "auto"},
                             {"eps", "auto"},
                             {"weight_decay", "auto"},
                             {"torch_adam", true}}}};
  }
  if (sharding.own_schedule) {
    config["scheduler"] = {{"type", "WarmupLR"},
                           {"params",
                            {{"warmup_min_lr", "auto"},
                             {"warmup_max_lr", "auto"},
                             {"warmup_num_steps", "auto"},
                             {"warmup_type", "linear"}}}};
  }
  return config;
}

// `items` joined by commas, in lines of at most 100 columns where they fit.
std::string filled(const std::vector<std::string>& items, int indent) {
  constexpr std::size_t columns = 100;
  std::string text;
  std::size_t column = columns;
  for (const std::string& item : items) {
    const bool fits = column + item.size() + 2 <= columns;
    text += fits ? " " : (text.empty() ? "" : "\n") + std::string(indent, ' ');
    text += item + ",";
    column = item.find('\n') != std::string::npos ? columns : (fits ? column + 1 : indent) + item.size() + 1;
  }
  return text;
}

std::string literal_at(const Json& value, int indent) {
  if (value.is_null()) return "None";
  if (value.is_boolean()) return value ? "True" : "False";
  if (!value.is_structured()) return value.dump();
  std::vector<std::string> items;
  for (const auto& [key, item] : value.items())
    items.push_back((value.is_object() ? Json(key).dump() + ": " : "") + literal_at(item, indent + 4));
  const std::string_view brackets = value.is_object() ? "{}" : "[]";
  std::string inside = fmt::to_string(fmt::join(items, ", "));
  constexpr std::size_t longest = 76;
  if (inside.size() + indent > longest)
    inside = "\n" + filled(items, indent + 4) + "\n" + std::string(indent, ' ');
  return brackets[0] + inside + brackets[1];
}

}  // namespace

std::string python_literal(const Json& value) { return literal_at(value, 0); }

std::string python_keywords(const Json& arguments, int indent) {
  std::vector<std::string> items;
  for (const auto& [key, value] : arguments.items()) items.push_back(key + "=" + literal_at(value, indent));
  return filled(items, indent);
}

Json config_arguments(const Job& job) {
  Json config = Json::parse(model_config(job));
  Json arguments{{"model_type", config["model_type"]}};
  arguments.update(config);
  // Weights large enough for every token to matter.
  if (!has_own_oracle(job)) arguments["initializer_range"] = job.shape.size == Size::tiny ? 0.2 : 0.02;
  // In wide heads those would turn the softmax into a choice that rounding tips over.
  if (job.shape.size == Size::tiny && (job.rows.longest > 0 || job.attention == Attention::flash))
    arguments["initializer_range"] = 0.08;
  if (job.head != Head::causal) {
    arguments["num_labels"] = job.classes;
    arguments["problem_type"] =
        word(job.head, {"", "single_label_classification", "multi_label_classification", "regression"});
  }
  return arguments;
}

Json loading_arguments(const Job& job) {
  Json arguments = Json::object();
  if (job.precision == Precision::bf16) arguments["torch_dtype"] = "bfloat16";
  if (job.attention != Attention::by_default)
    arguments["attn_implementation"] = word(job.attention, {"", "eager", "sdpa", "flash_attention_2"});
  if (job.hub_kernels != HubKernels::none) arguments["use_kernels"] = job.hub_kernels == HubKernels::layers;
  if (job.hub_kernels == HubKernels::attention)
    arguments["attn_implementation"] = "kernels-community/flash-attn2";
  if (job.mapping == Mapping::automatic || job.mapping == Mapping::balanced)
    arguments["device_map"] = job.mapping == Mapping::automatic ? "auto" : "balanced";
  for (const auto& [module, device] : make_device_map(job)) arguments["device_map"][module] = device;
  return arguments;
}

Json adapter_arguments(const Job& job) {
  const Adapter& adapter = job.adapter;
  Json arguments{{"task_type", job.head == Head::causal ? "CAUSAL_LM" : "SEQ_CLS"}};
  if (!uses_lora(adapter)) {
    arguments["num_virtual_tokens"] = adapter.virtual_tokens;
    return arguments;
  }
  const auto& targets = adapter.targets.empty() ? anatomy(job.shape.architecture).attention : adapter.targets;
  arguments.update({{"r", adapter.rank}, {"lora_alpha", adapter.alpha}, {"init_lora_weights", false}});
  arguments["target_modules"] = adapter.all_linear ? Json("all-linear") : Json(targets);
  if (adapter.rank_stabilised) arguments["use_rslora"] = true;
  if (!adapter.also_train.empty()) arguments["modules_to_save"] = adapter.also_train;
  return arguments;
}

Json loader_arguments(const Job& job) {
  Json arguments = Json::object();
  if (job.loader.split_batches) arguments["split_batches"] = true;
  if (!job.loader.even_batches) arguments["even_batches"] = false;
  if (job.loader.dispatch) arguments["dispatch_batches"] = *job.loader.dispatch;
  if (job.workaround == Workaround::no_dispatch) arguments["dispatch_batches"] = false;
  return arguments;
}

Json training_arguments(const Job& job) {
  const Optimizer& optimizer = job.optimizer;
  Json arguments = Json::object();
  const auto set = [&](bool needed, const char* name, const Json& value) {
    if (needed) arguments[name] = value;
  };
  const bool trains = job.task == Task::train;
  const bool adam = optimizer.algorithm != Algorithm::sgd;
  const bool warms_up = optimizer.warmup > 0;
  set(true, trains ? "per_device_train_batch_size" : "per_device_eval_batch_size", job.batch);
  set(job.accumulation > 1, "gradient_accumulation_steps", job.accumulation);
  set(trains, job.max_steps > 0 ? "max_steps" : "num_train_epochs",
      job.max_steps > 0 ? job.max_steps : job.epochs);
  set(job.loader.drop_last, "dataloader_drop_last", true);
  set(!loader_arguments(job).empty(), "accelerator_config", loader_arguments(job));
  set(job.label_smoothing > 0, "label_smoothing_factor", job.label_smoothing);
  set(trains, "optim", word(optimizer.algorithm, {"sgd", "adamw_torch", "adamw_torch_fused"}));
  set(trains, "learning_rate", optimizer.rate);
  set(optimizer.weight_decay > 0, "weight_decay", optimizer.weight_decay);
  set(adam, "adam_beta1", optimizer.beta1);
  set(adam, "adam_beta2", optimizer.beta2);
  set(adam, "adam_epsilon", optimizer.epsilon);
  set(trains, "max_grad_norm", optimizer.clip);
  set(trains, "lr_scheduler_type",
      word(optimizer.schedule, {warms_up ? "constant_with_warmup" : "constant", "linear", "cosine"}));
  set(warms_up, "warmup_steps", optimizer.warmup);
  set(job.precision != Precision::fp32 && job.precision != Precision::bf16,
      word(job.precision, {"", "tf32", "bf16", "", "fp16"}), true);
  set(job.autocast_too, "bf16", true);
  const bool checkpoints = job.checkpointing != Checkpointing::off;
  set(checkpoints || (job.driver == Driver::trl && job.balance > 0), "gradient_checkpointing", checkpoints);
  set(job.checkpointing > Checkpointing::by_default, "gradient_checkpointing_kwargs",
      {{"use_reentrant", job.checkpointing == Checkpointing::reentrant}});
  set(job.workaround == Workaround::average_tokens, "average_tokens_across_devices", true);
  if (job.driver == Driver::trl) add_sft(job, arguments);
  if (is_fsdp(job.layout)) add_fsdp(job, arguments);
  if (is_zero(job.layout)) arguments["deepspeed"] = deepspeed_config(job);
  set(job.devices == Devices::cpu && !is_fsdp(job.layout) && !is_zero(job.layout), "use_cpu", true);
  set(job.watch == Watch::logs, "logging_steps", 1);
  set(job.save_step > 0, "save_steps", job.save_step);
  set(trains && job.save_step == 0, "save_strategy", "no");
  set(true, "report_to", "none");
  return arguments;
}

Json launch_variables(const Job& job) {
  Json variables = Json::object();
  if (job.devices == Devices::cpu) variables["CUDA_VISIBLE_DEVICES"] = "";
  if (job.devices != Devices::cpu && !job.shape.id.empty())
    variables["USE_HUB_KERNELS"] = job.hub_kernels == HubKernels::none ? "NO" : "YES";
  if (job.devices == Devices::cpu && is_launched(job.layout)) variables["ACCELERATE_TORCH_DEVICE"] = "cpu";
  if (!is_fsdp(job.layout)) return variables;
  const bool second = job.layout.strategy == Strategy::fsdp2;
  variables["FSDP_VERSION"] = second ? "2" : "1";
  if (second)
    variables["FSDP_RESHARD_AFTER_FORWARD"] = job.sharding.shard == Shard::gradients_only ? "false" : "true";
  if (job.sequel != Sequel::none)
    variables["FSDP_STATE_DICT_TYPE"] = training_arguments(job)["fsdp_config"]["state_dict_type"];
  if (job.sharding.load_on_first_rank || job.sharding.offload) variables["ACCELERATE_USE_FSDP"] = "true";
  if (job.sharding.offload) variables["FSDP_OFFLOAD_PARAMS"] = "true";
  if (job.workaround == Workaround::strategy_variable)
    variables["FSDP_SHARDING_STRATEGY"] =
        word(job.sharding.shard, {"FULL_SHARD", "SHARD_GRAD_OP", "HYBRID_SHARD"});
  return variables;
}

}  // namespace tunefork
