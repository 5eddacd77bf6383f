// The real GPUs that this run may use.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "runners/process.h"

namespace tunefork {

struct Gpu {
  std::string id;  // as CUDA_VISIBLE_DEVICES takes it
  std::string name;
  std::string driver;
  std::int64_t bytes = 0;
  double capability = 0;
};

// Asks nvidia-smi, so that this process never initialises CUDA. None if there is no driver.
std::vector<Gpu> visible_gpus();

// The GPUs in nvidia-smi's `listing` that CUDA_VISIBLE_DEVICES and ctest's resource groups allow.
// ctest's ids count within the visible ones.
std::vector<Gpu> allowed_gpus(const std::string& listing, const Environment& environment);

// nvidia-smi's matrix of the links between GPUs.
std::string gpu_topology();

}  // namespace tunefork
