// The cases that are timed, and the three ways to run them. Each way gives seconds by the wall clock, from
// before the first import to after the last process has gone.
#pragma once

#include "suites/case.h"

namespace tunefork {

// DDP cases of two CPU ranks that pass on the default stack. Where there are too few, they repeat on new
// seeds.
std::vector<Case> two_rank_cases(std::size_t count);
Case long_case(int steps);

// Throws CannotJudge unless all pass.
double seconds_in_tunefork(const std::vector<Case>& cases);
// Unwatched and unjudged, under one torchrun.
double seconds_bare(const std::vector<Case>& cases);

}  // namespace tunefork
