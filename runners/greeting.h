// What a worker says of how it imported its stack. engine/features.h reads what it says that the stack
// offers.
#pragma once

#include <string>
#include <vector>

#include "records/results.h"
#include "runners/gpus.h"

namespace tunefork {

// Says which jobs were slower than they need be, and why.
std::vector<std::string> notes_on_forking(const std::string& greeting);

// For a worker on these real GPUs.
Machine machine_of(const std::string& greeting, const std::vector<Gpu>& gpus);

}  // namespace tunefork
