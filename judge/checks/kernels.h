// Which of SDPA's kernels ran, and which from the Hub. A kernel that the machine cannot have is no defect.
#pragma once

#include "judge/findings.h"
#include "records/trace.h"

namespace tunefork {

// Throws CannotJudge if the job ended because its kernel is not offered here, or could not be fetched.
void rule_out_absent_kernels(const Job& job, const Trace& trace);

// Each layer's attention was seen forward and backward, on the kernel asked for if there is one.
void check_sdpa_kernel(const Job& job, const Trace& trace, Findings& findings);
// Every kernel that the stack asked the Hub for was loaded, and each step ran code of one.
void check_hub_kernels(const Job& job, const Trace& trace, Findings& findings);

// "Attention ran on SDPA's flash kernel, forward and backward." Empty for a job that records no kernel.
std::string kernels_in_words(const Job& job, const Trace& trace);

}  // namespace tunefork
