// Calls of uv and of the conda client.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/errors.h"
#include "base/process.h"

namespace tunefork {

using Arguments = std::vector<std::string>;

inline Arguments operator+(Arguments first, const Arguments& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

struct Release {
  std::string version;   // empty for a folder
  std::string uploaded;  // ISO 8601; empty if the index does not say
  std::string origin;    // the commit or the archive, for what is not from an index
  fs::path folder;       // of a local checkout
};
using Releases = std::map<std::string, Release>;

// From a package's build. DeepSpeed's, which compiles nothing, demands nvcc as soon as its torch sees a GPU.
enum class Gpus { hidden, visible };

// `uv pip` with these arguments.
Finished run_uv(const Arguments& arguments, Gpus gpus = Gpus::hidden);

// The package whose build, by uv's output, failed because it was isolated from torch. Empty if none did.
std::string package_needing_torch(const std::string& output);

struct NeedsTorchToBuild : CannotJudge {
  NeedsTorchToBuild(const std::string& message, std::string name)
      : CannotJudge(message), package(std::move(name)) {}
  std::string package;
};

// The releases that `uv pip compile` picks. Throws CannotJudge if there are none, NeedsTorchToBuild, and
// BadInput if a file does not parse.
Releases resolve(const Arguments& arguments);

// The requirements that `uv sync --frozen` would install in that project with these options. Throws BadInput
// if uv refuses.
std::string export_lock(const fs::path& project, const Arguments& options);

// Whether the environment has what the file of requirements asks for. Uses no index and no settings.
bool has_installed(const fs::path& prefix, const fs::path& requirements);

struct CondaPackages {
  Arguments specifications;
  Arguments channels;  // empty is conda-forge
};

// Makes a conda environment, in place of whatever is at `prefix`.
Finished create_environment(const fs::path& prefix, const CondaPackages& packages);

// What that would install today, a package a line. Throws CannotJudge if nothing fits.
std::string solve_environment(const CondaPackages& packages);

// A Python 3.11 or later: one of this machine, or else one that is installed into the cache for the purpose.
fs::path python_with_tomllib();

}  // namespace tunefork
