// Holds a Trace against the reference. The Job's files must still be there.
#pragma once

#include <optional>

#include "records/job.h"
#include "records/trace.h"
#include "records/verdict.h"
#include "reference/oracle.h"

namespace tunefork {

// A second job that a claim needs: the job's follow-up job, or after a refusal, the same job without the bad
// input.
struct SecondJob {
  Job job;
  Trace trace;
};

bool is_finished(const Trace& trace);
// Whether the job may be refused, and raised an error that reads like a refusal before any update.
bool looks_refused(const Job& job, const Trace& trace);

// Judges every claim of the job, whatever becomes of the others. Never throws for what a Trace holds or
// lacks: a claim without its evidence is an `error`. An `other` architecture needs `own_model`.
Verdict judge(const Job& job, const Trace& trace, const OwnModel& own_model = {},
              const std::optional<SecondJob>& follow_up = {});

}  // namespace tunefork
