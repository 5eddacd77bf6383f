// conda-forge's CPU builds of torch, which spare a machine without a GPU several GB of CUDA. Nothing here
// installs anything.
#pragma once

#include <optional>

#include "stacks/resolution.h"

namespace tunefork {

// What the conda client is asked for, apart from a CPU build of torch.
CondaPackages conda_packages_of(const Recipe& recipe, const Resolution& resolution);

// The release of torch that the package index would supply, without a device's suffix.
std::string resolved_torch(const Recipe& recipe, const Resolution& resolution);

struct CpuTorch {
  std::string specification;  // for the conda client
  std::string note;           // for the results; may be empty
};

// That version for the resolution's Python, or else the newest older one if the recipe allows it.
std::optional<CpuTorch> cpu_torch(const Recipe& recipe, const Resolution& resolution,
                                  const std::string& version);

// A Python, such as "3.13", for which there is a CPU build of exactly that version. Empty if there is none.
std::string python_with_cpu_torch(const std::string& version);

// The Pythons that the recipe allows beside the resolution's, in the order to try them.
std::vector<std::string> other_pythons(const Recipe& recipe, const Resolution& resolution);

struct OnAnotherPython {
  Recipe recipe;
  Resolution resolution;
  CpuTorch torch;
};

// The same stack on that Python, with a CPU build of exactly that version. None if there is no such build, or
// if a library under test would change with the Python. Throws as `resolve_recipe` does.
std::optional<OnAnotherPython> on_python(const std::string& python, const Recipe& recipe,
                                         const Resolution& resolution, const std::string& version);

// For the user. `elsewhere` is a Python that has the CPU build, or empty.
std::string why_cuda_torch(const Recipe& recipe, const std::string& version, const std::string& elsewhere);

}  // namespace tunefork
