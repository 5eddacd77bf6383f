#include "suites/support.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "fixtures/parameters.h"
#include "runners/host.h"
#include "runners/native.h"
#include "runners/virtual/build.h"

namespace tunefork {
namespace {

constexpr double gib = 1 << 30;

std::optional<std::string> only_on_real_gpus(const Job& job) {
  if (job.attention == Attention::flash) return "FlashAttention";
  if (job.precision == Precision::tf32) return "TF32";
  return std::nullopt;
}

// What the libraries do only where they see GPUs.
std::optional<std::string> only_on_gpus(const Job& job, const Stack& stack) {
  const bool early_fsdp2 =
      stack.packages.contains("torch") && strverscmp(stack.packages.at("torch").c_str(), "2.8") < 0;
  if (job.layout.strategy == Strategy::fsdp2 && early_fsdp2) return "FSDP2 below torch 2.8";
  if (job.mapping != Mapping::none || job.task == Task::copy) return "a placement over devices";
  if (job.layout.strategy == Strategy::data_parallel) return "DataParallel";
  if (job.precision == Precision::fp16_autocast) return "fp16 loss scaling";
  if ((is_fsdp(job.layout) || is_zero(job.layout)) && job.precision != Precision::fp32)
    return "sharding in half precision";
  if (job.sharding.offload) return "offloading to the CPU";
  if (is_fsdp(job.layout) && (job.sharding.load_on_first_rank || job.sharding.shard == Shard::hybrid))
    return "this setting of FSDP";
  return only_on_real_gpus(job);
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
    return Unsupported{Obstacle::too_little_room,
                       fmt::format("{}: it needs about {:.0f} GiB", what, needed / gib)};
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

}  // namespace

bool is_large(const Job& job) { return !job.shape.id.empty() && job.shape.size != Size::tiny; }

Devices automatic_devices(const Job& job, const Runner& runner) {
  if (usable_gpus(job, runner) >= devices_needed(job)) return Devices::cuda;
  return only_on_gpus(job, runner.stack()) ? Devices::virtual_gpus : Devices::cpu;
}

Reason machine_lacks(const Job& job, const Runner& runner) {
  using enum Obstacle;
  if (job.devices == Devices::cuda && usable_gpus(job, runner) < devices_needed(job)) {
    return Unsupported{too_few_gpus, fmt::format("it needs {}, and there are {}", devices_needed(job),
                                                 usable_gpus(job, runner))};
  }
  const bool needs_ampere = job.precision != Precision::fp32 && job.precision != Precision::fp16_autocast;
  if (job.devices == Devices::cuda && needs_ampere && runner.settings().gpus.front().capability < 8)
    return Unsupported{old_gpus};
  if (const auto what = only_on_real_gpus(job); what && job.devices != Devices::cuda)
    return Unsupported{needs_real_gpus, *what};
  if (const auto what = only_on_gpus(job, runner.stack()); what && job.devices == Devices::cpu)
    return Unsupported{needs_gpus, *what};
  if (job.devices == Devices::virtual_gpus) {
    if (is_rocm_build(runner.stack())) return Unsupported{rocm_build};
    if (!backend_compiler()) return Unsupported{no_compiler};
    if (job.adapter.method == Method::qlora)
      return Unsupported{not_on_virtual_gpus, "bitsandbytes' CUDA kernels"};
    if (job.task == Task::collect_natively)
      return Unsupported{not_on_virtual_gpus, "the native program, which does not use torch"};
  }
  if (const auto why = job.task == Task::collect_natively ? native_program_lacks(job.devices, runner.stack())
                                                          : std::nullopt)
    return Unsupported{no_native_program, *why};
  return is_large(job) ? lacks_memory(job, runner) : std::nullopt;
}

}  // namespace tunefork
