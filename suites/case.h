// A case: a Job with an id and the requirement that it tests.
#pragma once

#include <string>
#include <vector>

#include "records/job.h"

namespace tunefork {

struct Case {
  std::string id;           // suite/scenario/model/method/layout
  std::string requirement;  // a heading of docs/requirements.md
  Job job;
};

enum class Profile { smoke, standard, full };
// Throws BadInput for a name that is no profile's.
Profile profile_named(const std::string& name);

// Every case, suite by suite.
const std::vector<Case>& all_cases();

// The cases that match any of the globs, whatever their profile; with no globs, the profile's.
// Throws BadInput if a glob matches nothing.
std::vector<Case> select_cases(Profile profile, const std::vector<std::string>& globs);

}  // namespace tunefork
