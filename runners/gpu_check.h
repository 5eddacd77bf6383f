// Real GPUs must pass a check before any case runs on them, and again after any job that does not finish, so
// that a broken machine is never taken for a defect of the libraries.
#pragma once

#include <chrono>

#include "base/errors.h"
#include "records/trace.h"

namespace tunefork {

// Ends a stack's run, with exit status 125.
struct BrokenGpus : CannotJudge {
  explicit BrokenGpus(const std::string& evidence, bool worked_at_first = false);
};

inline constexpr std::chrono::seconds gpu_check_timeout{120};

// One small kernel on each rank and, if there are several, small collectives.
Job gpu_check(int ranks, Sharing sharing = Sharing::none);

// What went wrong in that job; empty if nothing did.
std::string fault_in_gpu_check(const Trace& trace);

// For the results, where two ranks on one GPU failed that job in these ways.
std::string why_ranks_cannot_share(const std::string& over_nccl, const std::string& over_gloo);

}  // namespace tunefork
