// Runs a collective in the native program, with no Python. Of the stack it uses only NCCL's library.
#pragma once

#include <chrono>

#include "base/process.h"
#include "records/trace.h"
#include "stacks/stack.h"

namespace tunefork {

// Why the program cannot run on this kind of device: over NCCL for real GPUs, else over MPI.
std::optional<std::string> native_program_lacks(Devices devices, const Stack& stack);

// `launcher` is a launcher's command up to, and without, "-n". The Trace has one entry for all ranks.
Trace run_natively(const Job& job, const Stack& stack, Command launcher, std::chrono::seconds timeout);

}  // namespace tunefork
