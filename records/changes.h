// What differs between a gate's baseline and its candidate.
#pragma once

#include <string>
#include <vector>

#include "records/results.h"

namespace tunefork {

enum class Change {
  regression,         // passed and no longer does, or fails with a new cause
  waived_regression,  // one whose new causes are all waived
  unjudged,           // either side has no verdict to compare
  fix,                // passes now, or has lost a cause
  unchanged_failure,
  no_longer_run,  // failed, and is now unsupported or missing
  none,
};

// Points into the Results that it was made from. Null is a case that the side lacks.
struct CaseChange {
  std::string id;
  Change change = Change::none;
  const CaseResult* baseline = nullptr;
  const CaseResult* candidate = nullptr;
};

// An empty version is a package that the side lacks.
struct PackageChange {
  std::string package;
  std::string baseline;
  std::string candidate;
};

struct Changes {
  std::string refusal;  // why the two cannot be compared; then there are no cases
  std::string doubt;    // why finding no regression would not be a pass
  std::vector<PackageChange> packages;
  std::vector<CaseChange> cases;

  std::vector<CaseChange> of(Change change) const;
};

// For results whose first stack is the baseline and whose second is the candidate. Only the baseline's
// waivers count.
Changes changes_of(const Results& results);

std::vector<PackageChange> package_changes(const StackResult& baseline, const StackResult& candidate);

// 1 on a regression, 125 if there is a refusal or a doubt, and otherwise 0.
int gate_status(const Changes& changes);

}  // namespace tunefork
