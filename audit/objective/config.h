// From the config of one of TRL's trainers to the reference's settings.
#pragma once

#include "audit/observation.h"

namespace tunefork::audit {

struct AskedObjective {
  AlignmentSettings settings;
  std::vector<double> reward_weights;  // empty if all count alike
  double preference_weight = 1;        // of the first of its losses
  bool is_reference_free = false;
  std::size_t max_length = 0;
  std::string obstacle;  // why the reference cannot give this loss; empty if it can
  // Settings away from their defaults, of which it is not known whether they change the loss.
  std::vector<std::string> unknown;
};

AskedObjective objective_in(const AlignmentFacts& facts);

}  // namespace tunefork::audit
