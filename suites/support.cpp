#include "suites/support.h"

#include <fmt/format.h>

#include <cstring>

#include "fixtures/parameters.h"
#include "fixtures/shapes.h"
#include "runners/host.h"
#include "runners/native.h"
#include "runners/virtual/build.h"

namespace tunefork {
namespace {

constexpr double gib = 1 << 30;

Reason needs_real_gpus(const Job& job) {
  if (job.attention == Attention::flash) return "FlashAttention";
  if (job.precision == Precision::tf32) return "TF32";
  return std::nullopt;
}

// What the libraries do only where they see GPUs.
Reason needs_gpus(const Job& job, const Stack& stack) {
  const bool early_fsdp2 =
      stack.packages.contains("torch") && strverscmp(stack.packages.at("torch").c_str(), "2.8") < 0;
  if (job.layout.strategy == Strategy::fsdp2 && early_fsdp2) return "FSDP2 below torch 2.8";
  if (job.mapping != Mapping::none || job.task == Task::copy) return "a placement over devices";
  if (job.layout.strategy == Strategy::data_parallel) return "DataParallel";
  if (job.precision == Precision::fp16_autocast) return "fp16 loss scaling";
  if ((is_fsdp(job.layout) || is_zero(job.layout)) && job.precision != Precision::fp32)
    return "sharding in short floats";
  if (is_fsdp(job.layout) &&
      (job.sharding.offload || job.sharding.load_on_first_rank || job.sharding.shard == Shard::hybrid)) {
    return "this setting of FSDP";
  }
  return needs_real_gpus(job);
}

int devices_needed(const Job& job) { return std::max(job.layout.devices, job.resume_devices); }

int usable_gpus(const Job& job, const Runner& runner) {
  const int nodes = ranks(job.layout) == 1 ? 1 : runner.settings().nodes;
  return runner.stack().cuda_build ? static_cast<int>(runner.settings().gpus.size()) * nodes : 0;
}

// Every rank loads the whole model in fp32 before it shards it, beside the bf16 checkpoint's pages.
Reason lacks_memory(const Job& job, const Runner& runner) {
  const auto count = static_cast<double>(elements(checkpoint_parameters(job.shape)));
  const double copy = 4 * count + gib;
  const auto short_of = [](const char* what, double needed, double there) -> Reason {
    if (needed <= there) return std::nullopt;
    return fmt::format("too little {}: it needs about {:.0f} GiB, and there are {:.0f}", what, needed / gib,
                       there / gib);
  };
  if (job.devices == Devices::cuda) {
    if (Reason reason =
            short_of("GPU memory", copy, static_cast<double>(runner.settings().gpus.front().bytes)))
      return reason;
  }
  if (Reason reason = short_of("memory", ranks(job.layout) * copy + 2 * count, available_memory()))
    return reason;
  std::error_code unknown;
  return short_of("disk", 2 * count + gib, static_cast<double>(fs::space(work_folder(), unknown).available));
}

std::vector<std::string> features_needed(const Job& job) {
  const std::string type = model_type(job.shape);
  const Loader& loader = job.loader;
  const bool host_kernels = job.devices != Devices::cuda;
  const std::vector<std::pair<bool, std::string>> needs{
      {!job.shape.id.empty(), head_feature(job.head, type)},
      {job.shape.architecture == Architecture::falcon2, "Falcon 2"},
      {job.shape.rotary_scaling.has_value(), "Llama 3 rotary scaling"},
      {job.attention == Attention::sdpa, "SDPA for " + type},
      {(job.mapping == Mapping::automatic || job.mapping == Mapping::balanced) && !has_own_oracle(job),
       "automatic device map for " + type},
      {job.attention == Attention::flash, "flash_attn"},
      {job.adapter.method != Method::full, "peft"},
      {job.adapter.rank_stabilised, "rsLoRA"},
      {job.adapter.all_linear, "all-linear"},
      {job.adapter.method == Method::qlora, "bitsandbytes"},
      {job.adapter.method == Method::qlora && host_kernels, "bitsandbytes on a CPU"},
      {job.optimizer.algorithm == Algorithm::adamw_fused && host_kernels, "fused AdamW on a CPU"},
      {loader.split_batches || !loader.even_batches || loader.dispatch ||
           job.workaround == Workaround::no_dispatch,
       job.driver == Driver::accelerate ? "DataLoaderConfiguration" : "accelerator_config"},
      {job.workaround == Workaround::average_tokens || job.average_tokens, "average_tokens_across_devices"},
      {job.driver == Driver::trl, "trl"},
      {job.driver == Driver::trl, "max_length in SFTConfig"},
      {job.driver == Driver::trl && job.writing == Writing::prompt_and_completion,
       "completion_only_loss in SFTConfig"},
      {job.writing == Writing::conversation, "assistant_only_loss in SFTConfig"},
      {job.joining == Joining::flattened, "padding_free in SFTConfig"},
      {job.joining == Joining::packed, "packing_strategy in SFTConfig"},
      {is_zero(job.layout), "deepspeed"},
      {job.layout.strategy == Strategy::fsdp2, "FSDP2"},
      {job.layout.strategy == Strategy::fsdp2 && job.sequel != Sequel::none &&
           !job.sharding.sharded_checkpoint,
       "consolidated saving under FSDP2"},
      {job.layout.strategy == Strategy::fsdp2 && job.sharding.shard == Shard::hybrid, "parallelism_config"}};
  std::vector<std::string> needed;
  for (const auto& [applies, feature] : needs) {
    if (applies) needed.push_back(feature);
  }
  return needed;
}

}  // namespace

std::string head_feature(Head head, const std::string& model_type) {
  return (head == Head::causal ? "causal model of type " : "classifier of type ") + model_type;
}

bool is_large(const Job& job) { return !job.shape.id.empty() && job.shape.size != Size::tiny; }

Devices automatic_devices(const Job& job, const Runner& runner) {
  if (usable_gpus(job, runner) >= devices_needed(job)) return Devices::cuda;
  return needs_gpus(job, runner.stack()) ? Devices::virtual_gpus : Devices::cpu;
}

Reason machine_lacks(const Job& job, const Runner& runner) {
  if (job.devices == Devices::cuda && usable_gpus(job, runner) < devices_needed(job)) {
    return fmt::format("too few GPUs: it needs {}, and there are {}", devices_needed(job),
                       usable_gpus(job, runner));
  }
  const bool needs_ampere = job.precision != Precision::fp32 && job.precision != Precision::fp16_autocast;
  if (job.devices == Devices::cuda && needs_ampere && runner.settings().gpus.front().capability < 8) {
    return "bf16 and TF32 need GPUs of compute capability 8.0";
  }
  if (job.devices != Devices::cuda && needs_real_gpus(job)) return *needs_real_gpus(job) + " needs real GPUs";
  if (job.devices == Devices::cpu && needs_gpus(job, runner.stack()))
    return *needs_gpus(job, runner.stack()) + " needs GPUs, real or virtual";
  if (job.devices == Devices::virtual_gpus) {
    if (runner.stack().cuda_build) return "virtual GPUs need a CPU build of torch, and this is a CUDA build";
    if (!backend_compiler()) return "virtual GPUs are compiled for each torch, and there is no g++";
    if (job.adapter.method == Method::qlora) return "virtual GPUs cannot run bitsandbytes' CUDA kernels";
    if (job.task == Task::collect_natively)
      return "virtual GPUs exist only inside torch, which the native program does not use";
  }
  if (Reason reason = job.task == Task::collect_natively ? native_program_lacks(job.devices) : std::nullopt)
    return reason;
  return is_large(job) ? lacks_memory(job, runner) : std::nullopt;
}

Reason stack_lacks(const Job& job, const std::set<std::string>& features) {
  for (const std::string& feature : features_needed(job)) {
    if (!features.contains(feature)) return "the stack has no " + feature;
  }
  return std::nullopt;
}

}  // namespace tunefork
