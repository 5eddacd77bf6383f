// Plans the jobs of a case, and writes the files that they start from.
#pragma once

#include "records/job_plan.h"

namespace tunefork {

struct PlanFolders {
  fs::path own;
  fs::path shared;     // with all cases of the same sharing_key(), whose equal jobs need to run only once
  fs::path published;  // holds the model's published weights, if the job asks for those
};

// Empty if the case has nothing to share. It can name a folder.
std::string sharing_key(const Job& recipe);

// Writes the files that the jobs start from. All that a job reads or writes lies in `folders`.
JobPlan plan_jobs(const Job& recipe, const PlanFolders& folders);

}  // namespace tunefork
