// Makes an environment from pins or a requirements file. docs/stacks.md gives the rules.
#pragma once

#include "runners/cache.h"
#include "runners/process.h"
#include "runners/stacks/request.h"

namespace tunefork {

// The environment's folder in the cache. Throws CannotJudge, with the installer's reason, if it does not
// install.
fs::path provision(const StackRequest& request, bool for_gpus, const Progress& progress);

// Keeps the user's own packages out of an environment that tunefork made.
Environment without_user_packages();

}  // namespace tunefork
