// What the gate and the searches share: a way to try a stack.
#pragma once

#include <functional>

#include "records/results.h"
#include "stacks/request.h"

namespace tunefork {

// Runs the chosen cases on a stack. Throws CannotJudge if the run is interrupted.
using Trial = std::function<StackResult(const StackRequest&)>;

// Why the result says nothing about its stack's training; empty if it does.
std::string unjudged(const StackResult& result);

}  // namespace tunefork
