// Makes an environment from pins or a file. docs/install.md gives the rules.
#pragma once

#include "base/cache.h"
#include "base/process.h"
#include "stacks/request.h"

namespace tunefork {

struct Provisioned {
  fs::path prefix;                 // in the cache
  std::vector<std::string> notes;  // what was read, and how it differs from that
};

// Throws CannotJudge, with the installer's reason, if it does not install.
Provisioned provision(const StackRequest& request, bool for_gpus, const Progress& progress);

// Keeps the user's own packages out of an environment that tunefork made.
Environment without_user_packages();

}  // namespace tunefork
