// Which ranks of a pool take a job, and what each is told about the others.
#pragma once

#include <string>
#include <vector>

#include "base/process.h"
#include "records/job.h"

namespace tunefork {

// One MPI rank with its worker.
struct Slot {
  std::string host;
  std::string port;  // where a job's ranks meet if this one is the first
  std::string gpu;   // as CUDA_VISIBLE_DEVICES names it; real GPUs only
  bool taken = false;
};

// A slot a rank; on real GPUs, a slot a device.
int slots_needed(const Job& job);

// The free slots for the job, grouped by host, or none if too few are free. Ranks are spread over as many
// hosts as there are, and the devices of one process lie on one.
std::vector<int> choose_slots(const std::vector<Slot>& slots, const Job& job);

// The variables that torchrun would set for this rank of a job on these slots, and its devices.
Environment rank_environment(const std::vector<Slot>& chosen, const Job& job, int rank);

}  // namespace tunefork
