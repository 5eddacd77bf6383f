// Which of a job's settings acted in a case, as one of its judged claims shows. Only those are tested.
#pragma once

#include "rehearse/scaled_down/cases.h"

namespace tunefork {

struct RehearsedCase {
  Aspect aspect = Aspect::as_launched;
  Job job;
  CaseResult result;  // an `error` if it never ran
};

// Marks each setting that the plan has read and not marked, and that has a row in the table of effects. A
// setting without a row is never tested.
void mark_effects(const ScaledDownJob& plan, const std::vector<RehearsedCase>& cases, Settings& settings);

// For a job that never trained: marks each setting that has no mark and could have mattered.
void mark_untrained(Settings& settings);

}  // namespace tunefork
