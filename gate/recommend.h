// Searches the releases that a user allows, from the newest back, for a set that passes.
#pragma once

#include <optional>

#include "gate/trial.h"
#include "stacks/installers.h"

namespace tunefork {

// What the user's constraints leave to choose from.
struct Choices {
  std::vector<std::string> packages;  // in the order to vary them
  // The newest allowed release that is older than `below` and was there on `day`; either may be empty.
  // Never a yanked one.
  std::function<std::optional<Release>(const std::string& package, const std::string& below,
                                       const std::string& day)>
      newest;
};

// Asks the index. `folder` must outlive the result. Throws CannotJudge if a package has no release to choose.
Choices choices_within(const StackRequest& constraints, const fs::path& folder);

struct Recommendation {
  std::optional<StackResult> best;  // unset if no set could be judged
  // Its cases that fail unwaived, or that it cannot run although another set did.
  std::vector<CaseResult> failing;
  int tries = 0;
};

Recommendation recommend(const StackRequest& constraints, const Choices& choices, const Trial& trial,
                         int most_tries);

}  // namespace tunefork
