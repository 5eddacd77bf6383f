// Gets a baseline and a candidate ready to be compared. records/changes.h compares them.
#pragma once

#include <optional>

#include "stacks/request.h"
#include "suites/case.h"

namespace tunefork {

// What --baseline or --candidate names: stored results of one stack, or a stack to run.
struct GateSide {
  std::optional<Results> stored;
  StackRequest request;
};

// Of a gate's own results it takes the candidate. Throws BadInput for what is neither kind, or holds several
// stacks.
GateSide parse_side(const std::string& argument);

// The cases that this release has of those in the results.
std::vector<Case> cases_in(const StackResult& stack);

// Drops the results of all other cases.
void keep_only(const std::vector<Case>& cases, StackResult& stack);

// The cases, set to run on virtual GPUs where the other side did.
std::vector<Case> placed_like(const StackResult& other, std::vector<Case> cases);

// Forgets whatever waived the stack's cases before, and applies these.
void waive_anew(const std::vector<Waiver>& waivers, StackResult& stack);

}  // namespace tunefork
