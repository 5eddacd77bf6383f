// Runs the tunefork command as a user does.
#pragma once

#include "base/places.h"
#include "base/process.h"
#include "records/results.h"

namespace tunefork {

inline Finished tunefork_command(std::vector<std::string> arguments, const Environment& environment = {}) {
  arguments.insert(arguments.begin(), own_program("tunefork"));
  return run_program({arguments, environment});
}

// `tunefork run`, into a folder of its own.
struct CommandRun {
  explicit CommandRun(std::vector<std::string> options, const Environment& environment = {}) {
    options.insert(options.begin(), {"run", "--out", out.path()});
    finished = tunefork_command(options, environment);
  }

  StackResult stack() const { return parse_results(read_file(out.path() / "results.json")).stacks.at(0); }

  ScratchFolder out;
  Finished finished;
};

}  // namespace tunefork
