// Half precision and dropout are judged by bounds that a sound stack passes on most rows, not on all.
#pragma once

#include "records/job.h"
#include "records/verdict.h"

namespace tunefork {

// Whether all that nothing explains is the effect of dropout, or a gradient in half precision whose
// distance over all tensors is within the tolerance. A defect does that with other rows and weights too, and
// chance does not.
bool could_be_chance(const Job& job, const Verdict& verdict);

// Whether every check was made, and each failure has a cause.
bool is_explained(const Verdict& verdict);

}  // namespace tunefork
