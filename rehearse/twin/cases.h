// The twin: a plan's job made tiny, as cases.
#pragma once

#include "rehearse/twin/plan.h"
#include "rehearse/twin/remainders.h"
#include "suites/case.h"

namespace tunefork {

// One job cannot show everything: short floats, clipping and Adam hide wrong gradients, and looking at
// sharded gradients can cure a crash.
enum class Aspect {
  as_launched,  // every setting; it also evaluates, saves and reloads
  gradients,    // in fp32 and unclipped, step by step
  clipping,     // at a limit that always bites
  resuming,
};

struct Take {
  Aspect aspect = Aspect::as_launched;
  bool iterable = false;
};

std::vector<Take> takes_of(const JobPlan& plan);

// `gpus` is how many real ones there are.
Case twin_of(const JobPlan& plan, const Take& take, int gpus);

// With an unknown number of rows, one that leaves both rows and batches over.
Epoch epoch_of(const JobPlan& plan);

// The job and its twin, in sentences.
std::vector<std::string> description_of(const JobPlan& plan, int gpus);

}  // namespace tunefork
