#include "suites/job_plan.h"

#include <fmt/format.h>

#include <algorithm>

#include "fixtures/materials.h"
#include "judge/judge.h"
#include "records/errors.h"
#include "records/refusal.h"

namespace tunefork {
namespace {

// The job that starts from the first one's files.
Job sequel_of(const Job& job) {
  Job sequel = job;
  sequel.paths.output = job.paths.output + "/sequel";
  sequel.save_step = 0;
  if (job.sequel == Sequel::reload || job.sequel == Sequel::merge) {
    sequel.task = Task::reload;
    sequel.layout = {};
    sequel.mapping = Mapping::none;
    sequel.paths.restore = job.paths.output + "/saved";
    return sequel;
  }
  if (job.sequel == Sequel::reseed) {
    ++sequel.seed;
    return sequel;
  }
  sequel.paths.restore = fmt::format("{}/checkpoint-{}", job.paths.output, job.save_step);
  if (job.resume_devices > 0) {
    // The same rows a step, over other ranks.
    sequel.accumulation = job.accumulation * job.layout.devices / job.resume_devices;
    sequel.layout.devices = job.resume_devices;
  }
  return sequel;
}

Job prepared(Job job, const fs::path& folder, const fs::path& published) {
  fs::create_directories(folder);
  if (!job.shape.id.empty()) return with_materials(job, folder, published);
  job.paths.output = folder;
  return job;
}

}  // namespace

const PlannedJob& with_role(const JobPlan& plan, std::string_view role) {
  const auto found = std::ranges::find(plan, role, &PlannedJob::role);
  if (found == plan.end()) throw CannotJudge(fmt::format("the case has no job with the role '{}'", role));
  return *found;
}

std::string sharing_key(const Job&) { return ""; }

JobPlan plan_jobs(const Job& recipe, const PlanFolders& folders) {
  const Job job = prepared(recipe, folders.own / "job", folders.published);
  JobPlan plan{{.role = "job", .job = job}};
  if (const std::optional<Refusal> refusal = refusal_of(recipe)) {
    plan.push_back({.role = "control",
                    .job = prepared(refusal->control, folders.own / "control", folders.published),
                    .after = "job",
                    .if_finished = false});
  }
  if (job.sequel != Sequel::none)
    plan.push_back({.role = "follow-up", .job = sequel_of(job), .after = "job"});
  return plan;
}

Verdict judge_plan(const JobPlan& plan, const TraceOf& trace_of, const OwnModel& own_model) {
  const PlannedJob& first = with_role(plan, "job");
  const Trace trace = trace_of(first);
  std::optional<FollowUp> follow_up;
  const auto follow_with = [&](const PlannedJob& next) { follow_up = {next.job, trace_of(next)}; };
  if (looks_refused(first.job, trace)) {
    follow_with(with_role(plan, "control"));
  } else if (first.job.sequel != Sequel::none && is_finished(trace)) {
    follow_with(with_role(plan, "follow-up"));
  }
  return judge(first.job, trace, own_model, follow_up);
}

}  // namespace tunefork
