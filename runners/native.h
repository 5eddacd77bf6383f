// Runs a collective in the native program, with no Python and no stack.
#pragma once

#include <chrono>

#include "records/trace.h"
#include "runners/process.h"

namespace tunefork {

// Why there is no program for this kind of device: over NCCL for real GPUs, else over MPI.
std::optional<std::string> native_program_lacks(Devices devices);

// `launcher` is a launcher's command up to, and without, "-n". The Trace has one entry for all ranks.
Trace run_natively(const Job& job, Command launcher, std::chrono::seconds timeout);

}  // namespace tunefork
