// What the user asks of an audit.
#pragma once

#include <chrono>

#include "base/cache.h"
#include "records/job.h"

namespace tunefork::audit {

inline constexpr int default_steps = 3;

struct Request {
  std::vector<std::string> command;
  fs::path stack_programs;  // comes first on PATH; empty leaves that as it is
  std::string model;        // in place of whichever the program names
  std::optional<int> gpus;
  std::optional<int> steps = default_steps;  // unset lets the program run to its end
  bool all_layers = false;                   // the tiny model has them in any case under a device map
  bool unconfined = false;
  std::optional<std::chrono::seconds> timeout;
  std::optional<CopyFault> fault;
  Progress progress = [](const std::string&) {};
};

}  // namespace tunefork::audit
