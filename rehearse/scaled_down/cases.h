// The scaled-down job: a plan's job made tiny, as cases.
#pragma once

#include "rehearse/scaled_down/plan.h"
#include "rehearse/scaled_down/remainders.h"
#include "suites/case.h"

namespace tunefork {

// One job cannot show everything: half precision, clipping and Adam hide wrong gradients, and looking at
// sharded gradients can cure a crash.
enum class Aspect {
  as_launched,  // every setting; it also evaluates, saves and reloads
  gradients,    // in fp32 and unclipped, step by step
  clipping,     // at a limit that always bites
  resuming,
  packing,   // as `gradients`, through SFTTrainer
  schedule,  // enough steps to tell its schedule from any other
};

struct Take {
  Aspect aspect = Aspect::as_launched;
  bool iterable = false;
};

// `gpus` is how many real ones there are.
std::vector<Take> takes_of(const ScaledDownJob& plan, int gpus = 0);
Case scaled_down_case(const ScaledDownJob& plan, const Take& take, int gpus);

// With an unknown number of rows, one that leaves both rows and batches over.
Epoch epoch_of(const ScaledDownJob& plan);

// Optimizer steps of the real job.
std::int64_t steps_of(const ScaledDownJob& plan);

// How many of a job's first steps may have a learning rate of zero.
int idle_steps(const Job& job);
// Whether enough steps follow the warm-up to tell the job's schedule from the others.
bool shows_schedule(const Job& job);

// The job and the scaled-down one, in sentences.
std::vector<std::string> description_of(const ScaledDownJob& plan, int gpus);

}  // namespace tunefork
