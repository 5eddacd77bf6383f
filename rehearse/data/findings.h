// What the data check finds, on its way to a verdict.
#pragma once

#include <functional>

#include "judge/causes/causes.h"
#include "records/verdict.h"
#include "rehearse/data/example.h"

namespace tunefork {

// Counts the findings of one cause, and names the first few.
struct Tally {
  Cause cause;
  std::int64_t count = 0;
  std::vector<std::string> sentences;

  // `what` completes "Row 7 ...", and is called only for a finding that is named.
  void add(const Example& example, const std::function<std::string()>& what);
  void take_in(const Tally& other);
};

// Fails on any finding. Otherwise it is an `error` if `missing` names evidence that it lacks, and else a
// pass.
Verdict verdict_of_tallies(const std::vector<Tally>& tallies, const std::string& missing,
                           const std::string& passed);

}  // namespace tunefork
