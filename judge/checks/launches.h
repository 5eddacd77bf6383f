// Did the fused kernels and the compiled model really run? Falling back to plain torch gives right gradients
// too, so only counting can tell.
#pragma once

#include "judge/findings.h"
#include "records/trace.h"

namespace tunefork {

// How a kernel shows.
struct KernelSigns {
  std::string name;
  const char* launch = nullptr;  // a pattern for "module.function"; null if it launches nothing
  const char* node = nullptr;  // and for the name of its node in autograd's graph; null if it need have none
  int in_a_pass = 1;           // the fewest launches
  bool launches_backward = true;  // Liger's losses compute their gradients in the forward pass
};

// Those that the job asks for. Without Liger's own defaults, today's are taken.
std::vector<KernelSigns> kernels_due(const Job& job,
                                     const std::optional<std::set<std::string>>& on_by_default = {});

// Each step launched each kernel that the job asks for, in every layer, forward and backward.
void check_fused_kernels(const Job& job, const Trace& trace, Findings& findings);
// Each micro-batch went through a compiled graph, and no matrix product ran outside of one.
void check_compilation(const Job& job, const Trace& trace, Findings& findings);

// What ran, and whether an interpreter or a stand-in ran it. Empty for a job without such settings.
std::string launches_in_words(const Job& job, const Trace& trace);

}  // namespace tunefork
