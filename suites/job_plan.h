// A case may take several jobs: the one that it is about, and those whose traces its claims also need. All
// are known before any runs, and on any stack, so that they can be recorded far from the judge.
#pragma once

#include <functional>

#include "records/files.h"
#include "records/trace.h"
#include "records/verdict.h"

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

struct PlanFolders {
  fs::path own;
  fs::path shared;     // with all cases of the same sharing_key(), whose equal jobs need to run only once
  fs::path published;  // holds the model's published weights, if the job asks for those
};

// Empty if the case has nothing to share. It can name a folder.
std::string sharing_key(const Job& recipe);

// Writes the files that the jobs start from. All that a job reads or writes lies in `folders`.
JobPlan plan_jobs(const Job& recipe, const PlanFolders& folders);

// Runs a job, or finds its recording. Throws CannotJudge if it can do neither.
using TraceOf = std::function<Trace(const PlannedJob&)>;

// Asks for the traces that the verdict needs, each only where its `after` allows it. Reads the files that
// plan_jobs wrote and none that a job wrote, which stay on the machine that ran it.
Verdict judge_plan(const JobPlan& plan, const TraceOf& trace_of);

// The job that the case is about; for an `other` architecture, with what the stack made of its tiny model.
// Throws CannotJudge if it made none.
Job resolved_job(const JobPlan& plan, const TraceOf& trace_of);

}  // namespace tunefork
