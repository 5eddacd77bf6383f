// Asks the stack what its libraries do where a job says nothing.
#pragma once

#include "rehearse/input/launch.h"
#include "stacks/stack.h"

namespace tunefork {

// Replaces the job's listed defaults by the stack's own. If the stack does not answer, that blocks a pass.
void take_stack_defaults(const Stack& stack, Launch& launch);

// `known` are the names of the stack's settings. One that it lacks blocks a pass of TRL's own script. Another
// program may define it, so there it is only said what the stack calls it.
void compare_names(const std::vector<std::string>& known, Launch& launch);

}  // namespace tunefork
