// Calls of uv and of the conda client.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "runners/process.h"

namespace tunefork {

using Arguments = std::vector<std::string>;

struct Release {
  std::string version;
  std::string uploaded;  // ISO 8601; empty if the index does not say
};

// `uv pip` with these arguments.
Finished run_uv(Arguments arguments);

// The releases that uv would pick for the requirements themselves, without their dependencies.
// Throws CannotJudge if there are none, and BadInput if a file does not parse.
std::map<std::string, Release> resolve(Arguments arguments);

// Makes a conda environment of conda-forge packages, in place of whatever is at `prefix`.
Finished create_environment(const fs::path& prefix, const Arguments& specifications);

}  // namespace tunefork
