#include "engine/job_plan.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/tiny_model_jobs.h"
#include "fixtures/materials.h"
#include "records/refusal.h"

namespace tunefork {
namespace {

// The job that starts from the first one's files.
Job follow_up_of(const Job& job) {
  Job follow_up = job;
  follow_up.paths.output = job.paths.output + "/follow-up";
  follow_up.save_step = 0;
  if (job.follow_up == FollowUp::reload || job.follow_up == FollowUp::merge) {
    follow_up.task = Task::reload;
    follow_up.layout = {};
    follow_up.model.mapping = Mapping::none;
    follow_up.paths.restore = job.paths.output + "/saved";
    return follow_up;
  }
  if (job.follow_up == FollowUp::reseed) {
    ++follow_up.seed;
    return follow_up;
  }
  follow_up.paths.restore = fmt::format("{}/checkpoint-{}", job.paths.output, job.save_step);
  if (job.resume_devices > 0) {
    // The same rows a step, over other ranks.
    follow_up.accumulation = job.accumulation * job.layout.devices / job.resume_devices;
    follow_up.layout.devices = job.resume_devices;
  }
  return follow_up;
}

Job prepared(Job job, const fs::path& folder, const fs::path& published) {
  fs::create_directories(folder);
  if (!job.shape.id.empty()) return with_materials(job, folder, published);
  job.paths.output = folder;
  return job;
}

}  // namespace

std::string sharing_key(const Job& recipe) { return has_own_oracle(recipe) ? tiny_model_key(recipe) : ""; }

JobPlan plan_jobs(const Job& recipe, const PlanFolders& folders) {
  const Job job = prepared(recipe, folders.own / "job", folders.published);
  JobPlan plan{{.role = "job", .job = job}};
  if (const std::optional<Refusal> refusal = refusal_of(recipe)) {
    plan.push_back({.role = "control",
                    .job = prepared(refusal->control, folders.own / "control", folders.published),
                    .after = "job",
                    .if_finished = false});
  }
  if (job.follow_up != FollowUp::none)
    plan.push_back({.role = "follow-up", .job = follow_up_of(job), .after = "job"});
  return has_own_oracle(recipe) ? with_tiny_model(plan, folders.shared) : plan;
}

}  // namespace tunefork
