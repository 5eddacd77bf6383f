// Plans the jobs that judge/tiny_model/roles.h lists.
#pragma once

#include "records/job_plan.h"

namespace tunefork {

// The same for all cases that have the same tiny model.
std::string tiny_model_key(const Job& recipe);

// Puts those jobs around the case's own, which then start from the tiny model. Writes their files.
JobPlan with_tiny_model(const JobPlan& own, const fs::path& shared);

}  // namespace tunefork
