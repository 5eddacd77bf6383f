// The real GPUs that this run may use.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/process.h"

namespace tunefork {

// A whole card, or a MIG slice of one.
struct Gpu {
  // As CUDA_VISIBLE_DEVICES takes it. It is a number if the user gave one or if CUDA counts the cards as
  // nvidia-smi does, since other nodes have other UUIDs and ZeRO 1 and 2 of DeepSpeed 0.19 crash on one.
  // Otherwise it is the UUID.
  std::string id;
  std::string name;
  std::string driver;
  std::int64_t bytes = 0;
  double capability = 0;
  std::string uuid;
  std::string slice_of;  // the UUID of a MIG slice's card; empty for a whole card
};

// Those that CUDA_VISIBLE_DEVICES and ctest's resource groups allow, each once. ctest's ids count within the
// visible ones. None if there is no driver or no device. Throws CannotJudge if nvidia-smi fails otherwise.
std::vector<Gpu> visible_gpus();

// The same, with these variables in place of the process's own.
std::vector<Gpu> allowed_gpus(const Environment& environment);

// nvidia-smi's matrix of the links between GPUs, or why there is none.
std::string gpu_topology();

}  // namespace tunefork
