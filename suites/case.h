// A case: a Job with an id and the requirement that it tests.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "fixtures/model_types.h"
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

// What each requirement demands, for someone who has not read the manual, by its id.
const std::map<std::string, std::string>& requirement_titles();

// The cases that match any of the globs, whatever their profile; with no globs, the profile's.
// The whole id of any job that `explore` could draw is a case too. Throws BadInput if a glob matches nothing.
std::vector<Case> select_cases(Profile profile, const std::vector<std::string>& globs);

// The same choice among the `architectures` cases of the offered types that all_cases() does not know.
std::vector<Case> select_new_cases(Profile profile, const std::vector<std::string>& globs,
                                   ModelTypes offered);

// The `architectures` cases of one model, from the text of its config.json. Throws BadInput if it is none.
std::vector<Case> cases_of_config(const std::string& config);

// Whether some config or some newer stack would bring a case of this id.
bool could_be_an_architecture_case(const std::string& id);

}  // namespace tunefork
