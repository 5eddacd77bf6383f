// The catalogue of public defects, fixtures/defects.yml. docs/measurements.md says how it is replayed.
#pragma once

#include <string>
#include <vector>

#include "base/files.h"

namespace tunefork {

struct KnownDefect {
  std::string id;
  std::string what;
  std::string upstream;
  std::string package;
  std::string bad;         // a release that has it
  std::string fixed;       // one that has not; empty if none is known
  std::string companions;  // pins
  std::string case_id;     // empty if no case is meant to show it
  std::string cause;
  std::string lacking;  // then, what is lacking

  std::string stack_with(const std::string& version) const {
    return companions + " " + package + "==" + version;
  }
};

// Throws BadInput, naming the line.
std::vector<KnownDefect> read_defects(const fs::path& path);

}  // namespace tunefork
