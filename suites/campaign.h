// Runs a list of cases on one stack, several at a time.
#pragma once

#include <atomic>
#include <functional>

#include "suites/bench.h"

namespace tunefork {

// Called once for each case as it ends, never by two threads at once. It may add to the result.
using OnCase = std::function<void(RanCase&)>;

// The cases of the result are in the order of `cases`. Once `interrupted` is set, those that have not ended
// are left out. A stack that does not install or import is a result, not an exception.
StackResult run_campaign(const StackRequest& request, const BenchSettings& settings,
                         const std::vector<Case>& cases, const OnCase& on_case,
                         const std::atomic<bool>& interrupted);

}  // namespace tunefork
