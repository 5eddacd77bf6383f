// A job's settings for FSDP, DeepSpeed or transformers' own sharding.
#include "base/text.h"
#include "runners/calls/parts.h"

namespace tunefork {
namespace {

constexpr int least_unit = 1000;  // elements, under the policy that wraps by size

std::string mode_of(Shard shard) {
  switch (shard) {
    case Shard::gradients_only: return "SHARD_GRAD_OP";
    case Shard::hybrid: return "HYBRID_SHARD";
    case Shard::full: break;
  }
  return "FULL_SHARD";
}

const char* policy_of(Wrap wrap) {
  switch (wrap) {
    case Wrap::by_size: return "SIZE_BASED_WRAP";
    case Wrap::whole_model: return "NO_WRAP";
    case Wrap::by_layer: break;
  }
  return "TRANSFORMER_BASED_WRAP";
}

// Older releases put such a value straight into the environment.
const char* as_word(bool value) { return value ? "true" : "false"; }

OrderedJson left_to_trainer(std::initializer_list<const char*> keys) {
  OrderedJson values;
  for (const char* key : keys) values[key] = "auto";
  return values;
}

OrderedJson zero_section(const Job& job) {
  const Sharding& sharding = job.sharding;
  OrderedJson zero{{"stage", zero_stage(job.layout)},
                   {"reduce_bucket_size", sharding.bucket},
                   {"allgather_bucket_size", sharding.bucket}};
  if (zero_stage(job.layout) == 3) {
    zero.update({{"stage3_prefetch_bucket_size", sharding.bucket},
                 {"stage3_param_persistence_threshold", 0},  // or a tiny model would never be sharded
                 {"stage3_gather_16bit_weights_on_model_save", sharding.gather_to_save}});
  }
  if (sharding.offload) zero["offload_optimizer"]["device"] = "cpu";
  return zero;
}

OrderedJson scheduler_section(const Job& job) {
  const bool decays = job.optimizer.schedule == Schedule::linear;
  OrderedJson settings = left_to_trainer({"warmup_min_lr", "warmup_max_lr", "warmup_num_steps"});
  settings["warmup_type"] = job.sharding.log_warmup ? "log" : "linear";
  // One number would be the rate of every group.
  if (job.optimizer.first_layer_factor != 1) settings.erase("warmup_max_lr");
  if (decays) settings["total_num_steps"] = "auto";
  return {{"type", decays ? "WarmupDecayLR" : "WarmupLR"}, {"params", settings}};
}

}  // namespace

Keywords fsdp_arguments(const Job& job, Calls& calls) {
  const Sharding& sharding = job.sharding;
  const int version = parallelism_of(job.layout).version;
  const bool reshards = sharding.shard != Shard::gradients_only;
  OrderedJson config{
      {"version", version},
      {"reshard_after_forward",
       version == 1 ? OrderedJson(lowered(mode_of(sharding.shard))) : OrderedJson(reshards)},
      {"auto_wrap_policy", policy_of(sharding.wrap)},
      {"min_num_params", sharding.wrap == Wrap::by_size ? least_unit : 0},
      {"cpu_offload", sharding.offload},
      {"cpu_ram_efficient_loading", sharding.load_on_first_rank},
      {"use_orig_params", as_word(sharding.original_parameters)},
      {"sync_module_states", as_word(job.devices != Devices::cpu)}};  // FSDP1 refuses to on a CPU
  if (sharding.checkpoints) config["activation_checkpointing"] = true;

  // Older releases take these only as `accelerate launch` passes them.
  calls.set_variable("FSDP_VERSION", std::to_string(version));
  if (job.follow_up != FollowUp::none || job.save_step > 0) {
    const char* const kind = sharding.sharded_checkpoint ? "SHARDED_STATE_DICT" : "FULL_STATE_DICT";
    config["state_dict_type"] = kind;
    calls.set_variable("FSDP_STATE_DICT_TYPE", kind);
  }
  if (sharding.checkpoints) calls.set_variable("FSDP_ACTIVATION_CHECKPOINTING", "true");
  if (version == 2) calls.set_variable("FSDP_RESHARD_AFTER_FORWARD", as_word(reshards));
  if (job.workaround == Workaround::strategy_variable || (sharding.by_launcher && version == 1))
    calls.set_variable("FSDP_SHARDING_STRATEGY", mode_of(sharding.shard));
  if (sharding.load_on_first_rank || sharding.offload) calls.set_variable("ACCELERATE_USE_FSDP", "true");
  // By these two alone, accelerate adds gloo to NCCL, which refuses the offloaded tensors.
  if (sharding.offload) calls.set_variable("FSDP_OFFLOAD_PARAMS", "true");

  const bool by_mesh = version == 2 && sharding.shard == Shard::hybrid;
  Keywords arguments{{"fsdp", lowered(mode_of(by_mesh ? Shard::full : sharding.shard)) +
                                  (sharding.wrap == Wrap::whole_model ? "" : " auto_wrap") +
                                  (sharding.offload ? " offload" : "")},
                     {"fsdp_config", config}};
  arguments.set_if(by_mesh, "parallelism_config",
                   call("accelerate.ParallelismConfig", {},
                        {{"dp_replicate_size", ranks(job.layout) / 2}, {"dp_shard_size", 2}}));
  arguments.set_if(
      job.layout.division.context > 1, "parallelism_config",
      call("accelerate.ParallelismConfig", {},
           {{"cp_size", job.layout.division.context}, {"dp_shard_size", data_ranks(job.layout)}}));
  return arguments;
}

void set_fsdp_variables(const Job& job, Calls& calls) {
  const Sharding& sharding = job.sharding;
  fsdp_arguments(job, calls);
  calls.set_variable("ACCELERATE_USE_FSDP", "true");
  calls.set_variable("FSDP_AUTO_WRAP_POLICY", policy_of(sharding.wrap));
  if (sharding.wrap == Wrap::by_size) calls.set_variable("FSDP_MIN_NUM_PARAMS", std::to_string(least_unit));
  calls.set_variable("FSDP_CPU_RAM_EFFICIENT_LOADING", as_word(sharding.load_on_first_rank));
  if (job.layout.strategy == Strategy::fsdp2) return;
  calls.set_variable("FSDP_SHARDING_STRATEGY", mode_of(sharding.shard));
  calls.set_variable("FSDP_USE_ORIG_PARAMS", as_word(sharding.original_parameters));
  calls.set_variable("FSDP_SYNC_MODULE_STATES", as_word(job.devices != Devices::cpu));
}

Expression distributed_config(const Layout& layout) {
  const Division& division = layout.division;
  const int sharers = mesh_of(layout).sharers;
  Keywords sizes;
  sizes.set_if(sharers > 1, "tp_size", sharers);
  sizes.set_if(sharers > division.tensors, "tp_plan", OrderedJson::object());  // the experts alone
  sizes.set_if(division.experts > 1, "ep_size", division.experts);
  sizes.set_if(division.shards > 1, "fsdp_size", division.shards);
  sizes.set_if(division.replicas > 1, "dp_replicate_size", division.replicas);
  return call("transformers.distributed.DistributedConfig", {}, sizes);
}

Expression ulysses_config(const Layout& layout) {
  return call("accelerate.ParallelismConfig", {},
              {{"sp_size", layout.division.context},
               {"sp_backend", "deepspeed"},
               {"dp_shard_size", data_ranks(layout)},
               {"sp_handler", call("accelerate.utils.DeepSpeedSequenceParallelConfig", {},
                                   {{"sp_attn_implementation", "sdpa"}})}});
}

OrderedJson deepspeed_config(const Job& job) {
  const Sharding& sharding = job.sharding;
  if (!sharding.deepspeed_config.empty()) return OrderedJson::parse(sharding.deepspeed_config);
  const auto value = [&](const OrderedJson& stated) {
    return sharding.auto_values ? OrderedJson("auto") : stated;
  };
  OrderedJson config{{"zero_optimization", zero_section(job)},
                     {"train_micro_batch_size_per_gpu", value(job.batch)},
                     {"gradient_accumulation_steps", value(job.accumulation)},
                     {"train_batch_size", value(job.batch * job.accumulation * data_ranks(job.layout))},
                     {"gradient_clipping", value(job.optimizer.clip)}};
  config["bf16"]["enabled"] =
      value(job.numerics.precision == Precision::bf16_autocast || job.numerics.autocast_too);
  if (sharding.fp32_accumulation) config["data_types"]["grad_accum_dtype"] = "fp32";
  if (job.numerics.precision == Precision::fp16_autocast)
    config["fp16"] = {{"enabled", true}, {"initial_scale_power", deepspeed_scale_power}};
  if (sharding.offload) config["zero_force_ds_cpu_optimizer"] = false;  // which would have to be compiled
  if (sharding.own_optimizer) {
    config["optimizer"] = {{"type", "AdamW"},
                           {"params", left_to_trainer({"lr", "betas", "eps", "weight_decay"})}};
    config["optimizer"]["params"]["torch_adam"] = true;
  }
  if (sharding.own_schedule) config["scheduler"] = scheduler_section(job);
  return config;
}

}  // namespace tunefork
