#include "runners/calls/calls_of.h"

#include "runners/calls/parts.h"

namespace tunefork {
namespace {

// The shims touch device detection alone. docs/devices.md lists them.
void add_devices(const Job& job, Calls& calls) {
  if (job.devices == Devices::cuda && job.numerics.precision != Precision::tf32) {
    calls.add(Stage::devices, "torch.backends.cuda.matmul.allow_tf32", false);
    calls.add(Stage::devices, "torch.backends.cudnn.allow_tf32", false);
  }
  if (job.devices == Devices::cpu) {
    // Older releases would call it "cpu:0", which torch cannot load a checkpoint to.
    calls.set_variable("ACCELERATE_TORCH_DEVICE", "cpu");
    if (is_sharded(job.layout)) calls.add(Stage::devices, "", call("shard_without_gpus"));
    if (is_fsdp(job.layout) && (job.follow_up != FollowUp::none || job.save_step > 0))
      calls.add(Stage::devices, "", call("save_without_offloading"));
  }
  if (job.devices != Devices::cuda && job.layout.division.context > 1 && !is_ulysses(job.layout))
    calls.add(Stage::devices, "", call("attend_in_a_ring_without_gpus"));
  // It compiles its update, which takes a minute on a CPU.
  if (job.devices != Devices::cuda && job.optimizer.algorithm == Algorithm::torchao_adamw_8bit)
    calls.add(Stage::devices, "", call("torch.compiler.set_stance", {"force_eager"}));
  if (job.devices != Devices::cuda && is_zero(job.layout))
    calls.add(Stage::devices, "", call("run_deepspeed_uncompiled"));
}

void add_sdpa_kernel(const Job& job, Calls& calls) {
  const auto ask_for = [&](const std::string& backend) {
    calls.add(Stage::kernel, "kernel",
              call("torch.nn.attention.sdpa_kernel", {named("torch.nn.attention.SDPBackend." + backend)}));
  };
  switch (job.model.sdpa_kernel) {
    case SdpaKernel::flash: return ask_for("FLASH_ATTENTION");
    case SdpaKernel::efficient: return ask_for("EFFICIENT_ATTENTION");
    case SdpaKernel::cudnn: return ask_for("CUDNN_ATTENTION");
    case SdpaKernel::any:
    case SdpaKernel::unwatched: break;
  }
}

void add_loop(const Job& job, Calls& calls) {
  add_model(job, Stage::model, "checkpoint", calls);
  add_fused_head(job, calls);
  switch (job.driver) {
    case Driver::trainer: return add_trainer(job, calls);
    case Driver::accelerate: return add_plain_loop(job, calls);
    case Driver::trl:
      if (job.task != Task::train) return add_trainer(job, calls);
      return is_aligning(job) ? add_alignment_trainer(job, calls) : add_sft_trainer(job, calls);
  }
}

void add_reloading(const Job& job, Calls& calls) {
  const bool whole = job.adapter.method == Method::full;
  add_model(job, Stage::model, whole ? "restore" : "checkpoint", calls);
  if (!whole)
    calls.add(Stage::adapter, "model",
              call("peft.PeftModel.from_pretrained", {named("model"), named("restore")}));
  if (job.follow_up == FollowUp::merge) {
    calls.add(Stage::merge, "model", call("model.merge_and_unload"));
    calls.add(Stage::merge, "", call("model.save_pretrained", {named("merged")}));
    add_model(job, Stage::merge, "merged", calls);
  }
  // As in training. With its cache on, a model does not look for the documents in a row.
  if (job.rows.edge_case == RowEdgeCase::packed || has_own_oracle(job))
    calls.add(job.follow_up == FollowUp::merge ? Stage::merge : Stage::model, "model.config.use_cache",
              false);
}

// DeepSpeed's is in its config.
void add_loss_scale(const Job& job, Calls& calls) {
  if (is_zero(job.layout) || !(job.numerics.overflow || job.numerics.low_loss_scale)) return;
  constexpr double low = 1 << deepspeed_scale_power;
  const double first = job.numerics.overflow ? 0x1p40 : low;
  calls.add(Stage::trainer, "",
            call("set_loss_scale", {named("trainer.accelerator.scaler"), first, std::min(low, first / 2)}));
}

}  // namespace

Calls calls_of(const Job& job) {
  Calls calls;
  add_devices(job, calls);
  add_sdpa_kernel(job, calls);
  prepare_kernels(job, calls);
  switch (job.task) {
    case Task::train:
    case Task::evaluate:
    case Task::predict:
      add_loop(job, calls);
      add_loss_scale(job, calls);
      break;
    case Task::reload: add_reloading(job, calls); break;
    case Task::instantiate:
    case Task::place: add_model(job, Stage::model, "checkpoint", calls); break;
    case Task::consult:
      add_model(job, Stage::model, "checkpoint", calls);
      switch_on_checkpointing(job, Stage::model, calls);
      break;
    case Task::download:
    case Task::copy:
    case Task::collect:
    case Task::collect_natively:
    case Task::describe:
    case Task::check_gpus: return calls;
  }
  // What was saved is scored on padded rows, however they were joined to train.
  Job scored = job;
  if (job.task == Task::reload) scored.sft.packing = Packing::none;
  add_data(scored, calls);
  return calls;
}

std::string driver_input(const Job& job) {
  nlohmann::json input = nlohmann::json::parse(to_json_text(job));
  input["calls"] = calls_of(job).tree().dump();
  return input.dump();
}

}  // namespace tunefork
