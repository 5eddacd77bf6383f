// Lets the cases of one sharing_key() run their equal jobs once.
#pragma once

#include <functional>
#include <memory>
#include <mutex>

#include "base/places.h"
#include "records/job_plan.h"

namespace tunefork {

// The shared folder of some cases, and the traces of the jobs that they share. Any threads may use it.
class SharedJobs {
 public:
  SharedJobs();

  // plan_jobs, which writes the same shared files for each case.
  JobPlan plan(const Job& recipe, const fs::path& own);
  // Calls `run`, unless it has the trace of an equal job.
  Trace once(const PlannedJob& planned, const TraceOf& run);

 private:
  ScratchFolder folder_;
  std::mutex planning_;
  std::mutex running_;
  std::vector<std::pair<Job, Trace>> traces_;
};

// Keeps those of the last few keys: cases of one key run close together. Any threads may use it.
class RecentSharedJobs {
 public:
  // Null for a job that has nothing to share.
  std::shared_ptr<SharedJobs> of(const Job& recipe);

 private:
  using Kept = std::pair<std::string, std::shared_ptr<SharedJobs>>;
  std::mutex mutex_;
  std::vector<Kept> kept_;  // the newest last
};

}  // namespace tunefork
