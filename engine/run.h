// Runs a list of cases on one stack, several at a time.
#pragma once

#include <functional>

#include "engine/engine.h"

namespace tunefork {

// Gives further cases for the architectures that a stack turns out to offer.
using Discovery = std::function<std::vector<Case>(const ModelTypes&)>;

struct RunPlan {
  std::vector<Case> cases;
  fs::path plugin;
  // Called once for each case as it ends, never by two threads at once. It may add to the result.
  std::function<void(RanCase&)> on_case;
  Discovery discover;  // may be empty
  // Called when the stack is ready, before any case. The cases that it adds are not run again. May be empty.
  std::function<void(StackResult&)> on_start;
};

// Calls `work` for 0 to `count` - 1 on that many threads, until it throws or the run is interrupted.
void in_lanes(int lanes, std::size_t count, const std::function<void(std::size_t)>& work);

// Puts the results in the order of `ids`, and notes on each failure what the others say about it.
void put_together(const std::vector<std::string>& ids, std::vector<CaseResult>& results);

std::string problem_of(const DoesNotImport& error);

// Sets up the stack's engine for `work`, which adds the cases. A stack that does not install or import is a
// result, not an exception.
StackResult with_engine(const StackRequest& request, const EngineSettings& settings,
                        const std::function<void(Engine&, StackResult&)>& work);

// The result's cases are in the plan's order. If the run is interrupted, those that have not ended are
// left out.
StackResult run_cases(const StackRequest& request, const EngineSettings& settings, const RunPlan& run_plan);

}  // namespace tunefork
