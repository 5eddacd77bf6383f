#include "records/job_plan.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/errors.h"

namespace tunefork {

const PlannedJob& with_role(const JobPlan& plan, std::string_view role) {
  const auto found = std::ranges::find(plan, role, &PlannedJob::role);
  if (found == plan.end()) throw CannotJudge(fmt::format("the case has no job with the role '{}'", role));
  return *found;
}

bool serves_the_judge(const PlannedJob& planned) {
  const Task task = planned.job.task;
  return task == Task::instantiate || task == Task::place || task == Task::consult;
}

}  // namespace tunefork
