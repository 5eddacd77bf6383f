// Half precision and dropout are judged by bounds that a sound stack passes on most rows, not on all.
#pragma once

#include "records/job.h"
#include "records/verdict.h"

namespace tunefork {

// Whether all that nothing explains is the effect of dropout, or a gradient in half precision. A defect does
// that with other rows and weights too, and chance does not.
bool could_be_chance(const Job& job, const Verdict& verdict);

// Whether the verdict for another seed may stand for the first. It must leave nothing unexplained. Gradients
// whose distance over all tensors was beyond the tolerance must fail again, and so only gain their cause.
bool may_replace(const Job& job, const Verdict& first, const Verdict& other);

}  // namespace tunefork
