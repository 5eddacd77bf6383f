// The closed list of reasons why a case is `unsupported`. Each is a fact about the machine, about what the
// stack offers or about tunefork, and none is something that a model did. docs/devices.md lists them.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "records/verdict.h"

namespace tunefork {

enum class Obstacle {
  too_few_gpus,
  old_gpus,
  needs_real_gpus,
  needs_gpus,
  rocm_build,
  no_compiler,
  not_on_virtual_gpus,
  no_native_program,
  not_in_kits,
  too_little_room,
  package_absent,
  api_absent,
  no_tiny_model,
  unfit_tiny_model,
  no_left_padding,
};

// In both texts, {0} stands for the subject.
struct ObstacleWords {
  Obstacle obstacle;
  std::string_view reason;
  std::string_view remedy;
};

std::span<const ObstacleWords> obstacles();

// Reports group cases by their reason, so the subject names nothing that the case's id does.
struct Unsupported {
  Obstacle obstacle;
  std::string subject;
};

using Reason = std::optional<Unsupported>;

// The only source of the outcome `unsupported`.
Verdict not_run(const Unsupported& reason);

}  // namespace tunefork
