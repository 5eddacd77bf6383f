// What tells one failure from another.
#pragma once

#include <set>
#include <string>

#include "records/verdict.h"

namespace tunefork {

struct Symptom {
  std::string cause;  // empty for a claim that could not be judged
  // Where the cause says too little: the claim, and for a crash the kind of exception and the line that
  // raised it.
  std::string detail;

  auto operator<=>(const Symptom&) const = default;
};

// One for each cause of each claim that failed, or for an `error` the claim that lacks its evidence.
std::set<Symptom> symptoms_of(const Verdict& verdict);

}  // namespace tunefork
