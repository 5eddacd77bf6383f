// A case may take several jobs: the one that it is about, and those whose traces its claims also need. All
// are known before any runs, and on any stack, so that they can be recorded far from the judge.
#pragma once

#include <functional>
#include <string_view>

#include "records/trace.h"

namespace tunefork {

struct PlannedJob {
  std::string role;  // unique in its plan. Kits store it, so a role keeps its name.
  Job job;           // with its rows and paths
  // It is needed only after the earlier job of this role, and only if that one finished on every rank, or
  // with `if_finished` false, only if it did not. Empty for a job that is always needed.
  std::string after;
  bool if_finished = true;
  bool on_cpu = false;  // whatever devices the case has
};

// In an order in which the jobs can run. A job may read what any earlier one wrote.
using JobPlan = std::vector<PlannedJob>;

// Throws CannotJudge if there is none. The job that a case is about has the role "job".
const PlannedJob& with_role(const JobPlan& plan, std::string_view role);

// Whether it builds, places or consults a tiny model for the judge, and is no run of the case's settings.
bool serves_the_judge(const PlannedJob& planned);

// Runs a job, or finds its recording. Throws CannotJudge if it can do neither.
using TraceOf = std::function<Trace(const PlannedJob&)>;

}  // namespace tunefork
