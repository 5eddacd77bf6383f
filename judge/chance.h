// Half precision is judged by bounds that a sound stack passes on most rows, not on all.
#pragma once

#include <optional>

#include "records/job.h"
#include "records/verdict.h"

namespace tunefork {

// Whether all that nothing explains is a gradient in half precision, or one of a faster kernel that is held
// to the stack's own model. A defect does that with other rows and weights too, and chance does not.
bool could_be_chance(const Job& job, const Verdict& verdict);

// The same rows and weights with no rounding to speak of. Nothing if the job is in fp32, or cannot be.
std::optional<Job> in_full_precision(const Job& job);

// Whether the verdict for another seed may stand for the first. `exact` is that of in_full_precision(job).
// Neither may leave anything unexplained, and the other must name every cause that they have named.
// Gradients whose distance over all tensors was beyond the tolerance must fail again, and so only gain their
// cause.
bool may_replace(const Job& job, const Verdict& first, const std::optional<Verdict>& exact,
                 const Verdict& other);

}  // namespace tunefork
