// How the observer gets into the user's command, and what it is told.
#pragma once

#include <nlohmann/json.hpp>

#include "audit/request.h"
#include "base/process.h"
#include "runners/gpus.h"

namespace tunefork::audit {

// Those that the program gets. None if there are too few, or if it is to have a fault that only virtual ones
// can.
std::vector<Gpu> real_gpus_for(const Request& request);

// Writes the observer's settings into `folder`, where the program's processes will then record.
Command observed_command(const Request& request, const fs::path& folder, const nlohmann::json& regrouping);

// What every Python of an audit gets, whether it is the program's or the judge's.
Environment python_environment(const fs::path& folder);

}  // namespace tunefork::audit
