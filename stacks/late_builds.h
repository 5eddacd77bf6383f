// Packages that compile against torch as they install, such as flash-attn. They are left out of resolving,
// and built last, in the stack itself: a build in isolation has no torch, or another one.
#pragma once

#include "stacks/recipe.h"

namespace tunefork {

// The well-known ones. They compile CUDA kernels, which takes a GPU machine's toolkit.
const std::vector<std::string>& cuda_source_packages();

// Those of `packages` that the recipe names.
std::vector<std::string> named_among(const std::vector<std::string>& packages, const Recipe& recipe);

// `uv pip` with `command`, which installs into the stack. `late`, and any package that turns out to be like
// them, come last. Throws CannotJudge if one of those does not build.
Finished install_in_order(const Arguments& command, std::vector<std::string> late, const Recipe& recipe);

}  // namespace tunefork
