#include "engine/shared_jobs.h"

#include <algorithm>

#include "base/cache.h"
#include "engine/job_plan.h"

namespace tunefork {
namespace {

constexpr std::size_t keys_kept = 8;

}  // namespace

SharedJobs::SharedJobs() : folder_(jobs_folder()) {}

JobPlan SharedJobs::plan(const Job& recipe, const fs::path& own) {
  const std::scoped_lock lock(planning_);
  return plan_jobs(recipe, {.own = own, .shared = folder_.path()});
}

Trace SharedJobs::once(const PlannedJob& planned, const TraceOf& run) {
  const std::scoped_lock lock(running_);
  for (const auto& [job, trace] : traces_) {
    if (job == planned.job) return trace;
  }
  Trace trace = run(planned);
  // What the machine did to one job says nothing about the next.
  if (std::ranges::count(trace.ranks, Ending::killed, &RankTrace::ending) == 0)
    traces_.emplace_back(planned.job, trace);
  return trace;
}

std::shared_ptr<SharedJobs> RecentSharedJobs::of(const Job& recipe) {
  const std::string key = sharing_key(recipe);
  if (key.empty()) return nullptr;
  const std::scoped_lock lock(mutex_);
  if (const auto found = std::ranges::find(kept_, key, &Kept::first); found != kept_.end())
    return found->second;
  if (kept_.size() == keys_kept) kept_.erase(kept_.begin());
  return kept_.emplace_back(key, std::make_shared<SharedJobs>()).second;
}

}  // namespace tunefork
