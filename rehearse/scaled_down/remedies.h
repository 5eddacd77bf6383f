// The smallest changes to a job that could cure a failure.
#pragma once

#include "rehearse/scaled_down/plan.h"

namespace tunefork {

struct Remedy {
  std::string words;  // as the user would make the change
  ScaledDownJob plan;
};

// Those that bear on one of the causes and would change this job, the least intrusive first.
std::vector<Remedy> remedies_for(const ScaledDownJob& plan, const std::vector<std::string>& causes);

}  // namespace tunefork
