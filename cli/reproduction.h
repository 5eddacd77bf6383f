// Writes the reproducer of a case that has run, and runs it.
#pragma once

#include "base/process.h"
#include "engine/engine.h"

namespace tunefork {

struct Reproduction {
  Job job;  // as it ran
  Finished ran;
  std::string doubt;  // how the file's run differs from the case's verdict; empty if it agrees
};

// Ends the engine's ranks. Throws BadInput if the file cannot be written.
Reproduction reproduce(Engine& engine, Case entry, const CaseResult& result, const fs::path& file);

}  // namespace tunefork
