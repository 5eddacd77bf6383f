// How a training loop deals an epoch's rounds into accumulation groups: the right way, and the known wrong
// ways.
#pragma once

#include <string>
#include <vector>

#include "judge/causes/causes.h"
#include "records/job.h"

namespace tunefork {

struct PlannedRound {
  int epoch = 0;
  int index = 0;    // within the epoch
  int fetched = 0;  // as in Round
  bool ends_fetch = false;
  int rows = 0;  // over all replicas, with those that accelerate repeats to fill the round
};

struct Plan {
  Causes causes;  // none for the right plan
  std::vector<std::vector<PlannedRound>> steps;
  int length = 0;  // the steps that such a loop makes its schedule for
};

// The right plan first, then the wrong ones in order of how many mistakes they take.
std::vector<Plan> plans(const Job& job);

}  // namespace tunefork
