// Which ranks of a pool take a job, and what each is told about the others.
#pragma once

#include <string>
#include <vector>

#include "records/job.h"
#include "runners/process.h"

namespace tunefork {

// One MPI rank with its worker.
struct Seat {
  std::string host;
  std::string port;  // where a job's ranks meet if this one is the first
  std::string gpu;   // as CUDA_VISIBLE_DEVICES names it; real GPUs only
  bool taken = false;
};

// A seat a rank; on real GPUs, a seat a device.
int seats_needed(const Job& job);

// The free seats for the job, grouped by host, or none if too few are free. Ranks are spread over as many
// hosts as there are, and the devices of one process lie on one.
std::vector<int> choose_seats(const std::vector<Seat>& seats, const Job& job);

// The variables that torchrun would set for this rank of a job on these seats, and its devices.
Environment rank_environment(const std::vector<Seat>& chosen, const Job& job, int rank);

}  // namespace tunefork
