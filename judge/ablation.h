// Wrong gradients that no known rule reproduces can still be traced to a setting: the same job is right
// without it.
#pragma once

#include <optional>

#include "judge/causes/causes.h"
#include "records/job.h"
#include "records/verdict.h"

namespace tunefork {

struct Ablation {
  Job job;  // without the setting
  Cause cause;
  const char* setting;
};

// Nothing unless the gradients are wrong for no known cause, and the job has fused kernels or is split.
std::optional<Ablation> ablation_for(const Job& job, const Verdict& verdict);

// Names the setting as the cause, if `without` has judged the gradients and leaves nothing unexplained.
void apply_ablation(const Ablation& ablation, const Verdict& without, Verdict& verdict);

}  // namespace tunefork
