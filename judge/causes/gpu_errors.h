// Reads the errors of CUDA, ROCm and NCCL. They are often raised far from their cause, or end the process
// from another thread and are only in its log.
#pragma once

#include <optional>
#include <string>

#include "records/trace.h"

namespace tunefork {

// What ended the rank: its exception, unless the log knows better. A kernel's failed assertion is always a
// "device-side assert", however it surfaced.
std::string error_of(const RankTrace& rank);

// Whether NCCL's watchdog ended the rank because a collective took too long.
bool ended_by_watchdog(const RankTrace& rank);

struct MachineFault {
  int rank = 0;
  std::string what;  // "the GPU's driver does not work"
  std::string line;  // of the rank's exception or log, that shows it
};

// Only what no defect of a library can bring about.
std::optional<MachineFault> machine_fault_in(const Job& job, const Trace& trace);

}  // namespace tunefork
