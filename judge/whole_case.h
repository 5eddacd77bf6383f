// Judges a case from the traces of its jobs, wherever they come from.
#pragma once

#include "records/job_plan.h"
#include "records/verdict.h"

namespace tunefork {

// Asks for the traces that the verdict needs, each only where its `after` allows it. Reads the files that
// plan_jobs wrote and none that a job wrote, which stay on the machine that ran it.
Verdict judge_plan(const JobPlan& plan, const TraceOf& trace_of);

// The job that the case is about; for an `other` architecture, with what the stack made of its tiny model.
// Throws CannotJudge if it made none.
Job resolved_job(const JobPlan& plan, const TraceOf& trace_of);

// For the plan of a job that watches its modules: a sentence on the first that differs. Throws CannotJudge if
// the traces do not tell.
std::string locate_in_plan(const JobPlan& plan, const TraceOf& trace_of);

}  // namespace tunefork
