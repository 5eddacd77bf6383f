// Finds the release of one package at which the chosen cases change.
#pragma once

#include "gate/trial.h"
#include "stacks/stack.h"

namespace tunefork {

// The stack `base` with `package` at `version`. Python and the other libraries under test stay exactly as
// they are, and so does every other package unless that release needs another version of it.
StackRequest with_release(const Stack& base, const std::string& package, const std::string& version);

struct Boundary {
  std::string problem;  // why there is no answer
  bool ends_judged = true;
  std::string last_alike;
  std::vector<std::string> suspects;  // the last differs, and any before it could not be judged
  StackResult before;
  StackResult after;
};

// `versions` runs from FROM to TO. Like `git bisect`, it takes for granted that the cases change once between
// them. The two releases at the boundary are run twice.
Boundary bisect(const std::vector<std::string>& versions,
                const std::function<StackResult(const std::string&)>& run, const Progress& progress);

// Whether a case that both ran has another outcome or other causes.
bool differ(const StackResult& one, const StackResult& other);

}  // namespace tunefork
