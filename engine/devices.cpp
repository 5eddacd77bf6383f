#include "engine/devices.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "base/host.h"
#include "reference/parameters.h"
#include "runners/native.h"
#include "runners/virtual_gpus.h"

namespace tunefork {
namespace {

constexpr double gib = 1 << 30;

std::optional<std::string> only_on_real_gpus(const Job& job) {
  if (job.model.hub_kernels != HubKernels::none) return "a kernel from the Hub";
  if (asks_for_sdpa_kernel(job)) return "a chosen kernel of SDPA";
  if (job.numerics.precision == Precision::tf32) return "TF32";
  return std::nullopt;
}

// What the libraries do only where they see GPUs.
std::optional<std::string> only_on_gpus(const Job& job) {
  if (job.model.mapping != Mapping::none || job.task == Task::copy) return "a placement over devices";
  if (job.layout.strategy == Strategy::data_parallel) return "DataParallel";
  if (job.numerics.precision == Precision::fp16_autocast) return "fp16 loss scaling";
  if (is_sharded(job.layout) && job.numerics.precision != Precision::fp32)
    return "sharding in half precision";
  if (job.adapter.trains_tokens && job.layout.strategy == Strategy::zero3)
    return "trainable tokens under ZeRO 3";
  if (job.sharding.offload) return "offloading to the CPU";
  if (uses_gpu_kernels(job.kernels)) return "a Triton kernel";
  if (is_ulysses(job.layout)) return "Ulysses";
  if (is_fsdp(job.layout) && (job.sharding.load_on_first_rank || job.sharding.shard == Shard::hybrid))
    return "this setting of FSDP";
  return only_on_real_gpus(job);
}

// On one GPU these would pass without having been tested: every rank is the first of its node there.
bool needs_distinct_devices(const Job& job) {
  if (!is_launched(job.layout) || job.model.mapping != Mapping::none || job.task == Task::collect_natively)
    return true;
  // gloo, which may stand in for NCCL there, cannot send a GPU's tensor.
  if (job.collective == Collective::send_receive || job.layout.division != Division{}) return true;
  return is_fsdp(job.layout) && (job.sharding.load_on_first_rank || job.sharding.shard == Shard::hybrid);
}

int devices_needed(const Job& job) { return std::max(job.layout.devices, job.resume_devices); }

int usable_gpus(const Job& job, const Site& site) {
  return static_cast<int>(site.gpus.size()) * (ranks(job.layout) == 1 ? 1 : site.nodes);
}

Place cpu_place(const Job& job) {
  return {.least_torch =
              job.layout.strategy == Strategy::fsdp2 || is_sharded_on_loading(job.layout) ? "2.8" : ""};
}

bool has_torch_for(const Place& place, const Site& site) {
  return site.torch.empty() || strverscmp(site.torch.c_str(), place.least_torch.c_str()) >= 0;
}

Reason lacks_room(const Job& job, const Site& site) {
  const Room room = room_needed(job);
  const auto short_of = [](const char* what, double needed, double there) -> Reason {
    if (needed <= there) return std::nullopt;
    return Unsupported{Obstacle::too_little_room,
                       fmt::format("{}: it needs about {:.0f} GiB", what, needed / gib)};
  };
  if (job.devices == Devices::cuda) {
    const int copies = job.sharing == Sharing::none ? 1 : ranks(job.layout);
    if (Reason reason =
            short_of("GPU memory", copies * room.gpu_memory, static_cast<double>(site.gpus.front().bytes)))
      return reason;
  }
  if (Reason reason = short_of("memory", room.memory, site.memory)) return reason;
  return short_of("disk", room.disk, site.disk);
}

Reason kits_lack(const Job& job) {
  if (job.task == Task::collect_natively)
    return Unsupported{Obstacle::not_in_kits, "the native program, which is compiled and needs MPI"};
  if (!job.shape.hub_id.empty())
    return Unsupported{Obstacle::not_in_kits, "published weights, which need the network"};
  if (job.model.hub_kernels != HubKernels::none)
    return Unsupported{Obstacle::not_in_kits, "kernels from the Hub, which need the network"};
  return std::nullopt;
}

}  // namespace

Site site_of(const Runner& runner) {
  const Stack& stack = runner.stack();
  std::error_code unknown;
  return {.gpus = stack.cuda_build ? runner.settings().gpus : std::vector<Gpu>{},
          .nodes = runner.settings().nodes,
          .torch = stack.packages.contains("torch") ? stack.packages.at("torch") : "",
          .has_compiler = backend_compiler().has_value(),
          .rocm = is_rocm_build(stack),
          .memory = available_memory(),
          .disk = static_cast<double>(fs::space(work_folder(), unknown).available),
          .native_program_lacks = [&stack](Devices devices) { return native_program_lacks(devices, stack); }};
}

bool is_large(const Job& job) { return !job.shape.id.empty() && job.shape.size != Size::tiny; }

std::chrono::seconds usual_timeout(const Job& job, std::chrono::seconds if_plain) {
  if (is_large(job)) return std::chrono::hours(1);
  const bool compiles = job.model.hub_kernels != HubKernels::none || job.kernels != KernelSettings{};
  return compiles ? std::chrono::minutes(10) : if_plain;
}

// Every rank loads the whole model in fp32 before it shards it, beside the bf16 checkpoint's pages.
Room room_needed(const Job& job) {
  if (!is_large(job)) return {};
  const auto count = static_cast<double>(elements(checkpoint_parameters(job.shape)));
  const double copy = 4 * count + gib;
  return {.gpu_memory = copy, .memory = ranks(job.layout) * copy + 2 * count, .disk = 2 * count + gib};
}

std::vector<Place> places_for(const Job& job, std::optional<Devices> asked) {
  if (asked == Devices::cpu) return {cpu_place(job)};
  std::vector<Place> places;
  if (asked != Devices::virtual_gpus) {
    places.push_back({Devices::cuda, devices_needed(job)});
    if (devices_needed(job) > 1 && !needs_distinct_devices(job)) places.push_back({Devices::cuda, 1, true});
  }
  if (!asked && job.devices == Devices::cpu && !only_on_gpus(job)) {
    places.push_back(cpu_place(job));
    if (places.back().least_torch.empty()) return places;
  }
  if (asked != Devices::cuda) places.push_back({Devices::virtual_gpus});
  return places;
}

Job at_place(Job job, const Place& place, Sharing sharing) {
  job.devices = place.devices;
  job.sharing = place.shared ? sharing : Sharing::none;
  return job;
}

Job at_best_place(const Job& job, std::optional<Devices> asked, const Site& site,
                  const std::function<Sharing()>& sharing) {
  const std::vector<Place> places = places_for(job, asked);
  for (const Place& place : places) {
    if (usable_gpus(job, site) < place.gpus || !has_torch_for(place, site)) continue;
    if (!place.shared) return at_place(job, place, Sharing::none);
    if (const Sharing way = sharing(); way != Sharing::none) return at_place(job, place, way);
  }
  return at_place(job, places.back(), Sharing::none);
}

Reason machine_lacks(const Job& job, const Site& site) {
  using enum Obstacle;
  if (Reason reason = site.is_recording ? kits_lack(job) : std::nullopt) return reason;
  const int gpus = job.sharing == Sharing::none ? devices_needed(job) : 1;
  if (job.devices == Devices::cuda && usable_gpus(job, site) < gpus)
    return Unsupported{too_few_gpus,
                       fmt::format("it needs {}, and there are {}", gpus, usable_gpus(job, site))};
  const bool needs_ampere =
      (job.numerics.precision != Precision::fp32 && job.numerics.precision != Precision::fp16_autocast) ||
      job.model.sdpa_kernel == SdpaKernel::flash || job.model.sdpa_kernel == SdpaKernel::cudnn;
  if (job.devices == Devices::cuda && needs_ampere && site.gpus.front().capability < 8)
    return Unsupported{old_gpus};
  if (const auto what = only_on_real_gpus(job); what && job.devices != Devices::cuda)
    return Unsupported{needs_real_gpus, *what};
  if (const auto what = only_on_gpus(job); what && job.devices == Devices::cpu)
    return Unsupported{needs_gpus, *what};
  if (job.devices == Devices::cpu && !has_torch_for(cpu_place(job), site))
    return Unsupported{needs_gpus, "FSDP2 below torch 2.8"};
  if (job.devices == Devices::cpu && job.kernels.compiler == Compiler::inductor && !site.has_compiler)
    return Unsupported{no_compiler, "torch.compile's kernels are compiled for each job"};
  if (job.devices == Devices::virtual_gpus) {
    if (site.rocm) return Unsupported{rocm_build};
    if (!site.has_compiler) return Unsupported{no_compiler, "virtual GPUs are compiled for each torch"};
    if (job.adapter.method == Method::qlora)
      return Unsupported{not_on_virtual_gpus, "bitsandbytes' CUDA kernels"};
    if (job.kernels.compiler == Compiler::inductor)
      return Unsupported{not_on_virtual_gpus, "the kernels that torch.compile generates"};
    if (job.task == Task::collect_natively)
      return Unsupported{not_on_virtual_gpus, "the native program, which does not use torch"};
  }
  if (const auto why =
          job.task == Task::collect_natively ? site.native_program_lacks(job.devices) : std::nullopt)
    return Unsupported{no_native_program, *why};
  return lacks_room(job, site);
}

}  // namespace tunefork
