// Replays public defects on the releases that had them and on those that fixed them.
#pragma once

#include "gate/trial.h"
#include "records/public_defects.h"

namespace tunefork {

enum class Detection { caught, missed, unjudged };

struct Replayed {
  Detection detection = Detection::unjudged;
  std::string words;  // what each release did
};

// The pins of every stack that the defects need, each with the ids of its cases.
std::map<std::string, std::vector<std::string>> stacks_for(const std::vector<KnownDefect>& defects);

// A defect is caught if its case has its cause on the bad release, and runs without that cause on the fixed
// one. Where none is fixed, `reproduces` must hold instead. `results` is keyed as stacks_for's answer is.
Replayed replayed(const KnownDefect& defect, const std::map<std::string, StackResult>& results,
                  const std::function<bool(const CaseResult&)>& reproduces);

}  // namespace tunefork
