// The collectives program, over any Transport:
//
//   mpiexec -n N PROGRAM --collective all-reduce|reduce-scatter|all-gather|broadcast|all-to-all|send-receive
//                        --timeout SECONDS --out FILE
//
// Exit status 0 means that rank 0 wrote FILE in full, whether or not elements were wrong. Otherwise the
// status is 124 for a time-out and 1 for any other error, every rank is ended, and stderr has one line:
// "rank 2: CAUSE". Ranks that are stuck inside a library cannot agree on who writes it, and may each do so.
#pragma once

#include <span>

#include "runners/nccl/transport.h"

namespace tunefork::collectives {

// Every rank calls it once, with the same `words` (the command line without the program's name) and a
// transport that is not yet open. Returns the exit status, or does not return if the ranks must be aborted.
int run_program(std::span<const char* const> words, Transport& transport);

}  // namespace tunefork::collectives
