// Holds a Trace against the reference. The Job's files must still be there.
#pragma once

#include "records/job.h"
#include "records/trace.h"
#include "records/verdict.h"
#include "reference/oracle.h"

namespace tunefork {

// Never throws for what a Trace holds or lacks: a record that is missing gives the outcome `error`.
// Of a job that is to be resumed it asks only that it ran, because the sequel is held against it.
// An `other` architecture needs `own_model`.
Verdict judge(const Job& job, const Trace& trace, const OwnModel& own_model = {});

// For a job with a sequel: `first` passed, and `second` is the Trace of `sequel`.
Verdict judge_sequel(const Job& job, const Trace& first, const Job& sequel, const Trace& second);

}  // namespace tunefork
