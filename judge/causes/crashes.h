// The known ways in which a job crashes or hangs.
#pragma once

#include <string>

#include "judge/causes/causes.h"
#include "records/trace.h"

namespace tunefork {

// By what the exception says, and where it was raised.
Cause cause_of_crash(const Job& job, const RankTrace& rank);
// From the stacks of the ranks that hang.
Cause cause_of_hang(const Job& job, const std::string& traceback);

}  // namespace tunefork
