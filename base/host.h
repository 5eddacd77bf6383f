// What this process may use of its machine. The limits of its cgroup, and of each one above that, count.
#pragma once

#include "base/files.h"

namespace tunefork {

// Both read /proc and /sys under `root`.
int cores(const fs::path& root = "/");

// In bytes, without what is in use already.
double available_memory(const fs::path& root = "/");

}  // namespace tunefork
