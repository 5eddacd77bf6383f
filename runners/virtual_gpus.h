// Compiles the virtual GPUs against a stack's own torch.
#pragma once

#include "base/cache.h"
#include "stacks/stack.h"

namespace tunefork {

// The library, from the cache if this torch and this source have met before. Throws CannotJudge if it does
// not compile.
fs::path virtual_gpu_library(const Stack& stack, const Progress& progress);

// What compiles that library, if this machine has it.
std::optional<fs::path> backend_compiler();

// Whether the stack's torch is for AMD's GPUs, and so cannot have virtual ones.
bool is_rocm_build(const Stack& stack);

}  // namespace tunefork
