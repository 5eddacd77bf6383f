// Writes the reproducer of a case that has run, and runs it.
#pragma once

#include "runners/process.h"
#include "suites/bench.h"

namespace tunefork {

struct Reproduction {
  Job job;  // as it ran
  Finished ran;
  std::string doubt;  // how the file's run differs from the case's verdict; empty if it agrees
};

// Ends the bench's ranks. Throws BadInput if the file cannot be written.
Reproduction reproduce(Bench& bench, Case entry, const CaseResult& result, const fs::path& file);

}  // namespace tunefork
