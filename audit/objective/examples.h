// The examples of a step, as the objective is defined on them.
#pragma once

#include "audit/objective/config.h"
#include "audit/reading.h"
#include "judge/causes/causes.h"

namespace tunefork::audit {

struct MicroBatch {
  // GRPO's have their advantage as their target, and no labels if they are masked.
  std::vector<GivenExample> examples;
  const StepReading* sampled = nullptr;  // GRPO: the step that generated them
  double generated_tokens = 0;           // that it trains on, of all that were generated with them
};

struct StepExamples {
  const StepReading* step = nullptr;
  std::vector<std::vector<MicroBatch>> rounds;  // [micro-batch][rank]
};

// What examples_of throws where the trainer's batches are not what it should have made.
struct WrongExamples {
  std::string summary;
  Cause cause = Cause::unexplained;
};

// Of the steps for which all is known that the objective needs. Empty if its batches have an unknown form.
std::vector<StepExamples> examples_of(const Reading& reading, const AskedObjective& asked);

bool has_labels(const Row& row);

}  // namespace tunefork::audit
