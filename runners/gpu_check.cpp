#include "runners/gpu_check.h"

#include <fmt/format.h>

namespace tunefork {

BrokenGpus::BrokenGpus(const std::string& evidence, bool worked_at_first)
    : CannotJudge(fmt::format(
          "this machine's GPUs {} work with plain torch, so the libraries cannot be judged on them: {}. "
          "Check the driver, and that this build of torch is for these GPUs. An empty CUDA_VISIBLE_DEVICES "
          "runs without them",
          worked_at_first ? "no longer" : "do not", evidence.substr(0, evidence.find('\n')))) {}

Job gpu_check(int ranks, Sharing sharing) {
  return {.task = Task::check_gpus,
          .layout = {ranks > 1 ? Strategy::ddp : Strategy::single, ranks},
          .devices = Devices::cuda,
          .sharing = sharing};
}

std::string fault_in_gpu_check(const Trace& trace) {
  if (!trace.first_failure) return "";
  const RankTrace& rank = trace.ranks.at(*trace.first_failure);
  const std::string what = rank.exception.empty() ? "it hangs" : rank.exception;
  return fmt::format("rank {} failed while {} ({})", *trace.first_failure,
                     rank.phase.empty() ? "starting" : rank.phase, what.substr(0, what.find('\n')));
}

std::string why_ranks_cannot_share(const std::string& over_nccl, const std::string& over_gloo) {
  if (over_gloo.empty())
    return fmt::format("Ranks that share a GPU use gloo, because over NCCL {}.", over_nccl);
  return fmt::format("Ranks cannot share a GPU on this machine: over NCCL {}, and over gloo {}.", over_nccl,
                     over_gloo);
}

}  // namespace tunefork
