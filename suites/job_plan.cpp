#include "suites/job_plan.h"

#include <fmt/format.h>

#include <algorithm>

#include "fixtures/materials.h"
#include "judge/judge.h"
#include "records/errors.h"
#include "records/places.h"
#include "records/refusal.h"
#include "runners/cache.h"
#include "suites/tiny_model.h"
#include "suites/tiny_model_jobs.h"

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

// `as_judged` gives a planned job what only the stack could tell.
Verdict judge_runs(const JobPlan& plan, const TraceOf& trace_of,
                   const std::function<Job(const Job&)>& as_judged, const OwnModel& own_model) {
  const Job job = as_judged(with_role(plan, "job").job);
  const Trace trace = trace_of(with_role(plan, "job"));
  std::optional<FollowUp> follow_up;
  const auto follow_with = [&](const PlannedJob& next) { follow_up = {as_judged(next.job), trace_of(next)}; };
  if (looks_refused(job, trace)) {
    follow_with(with_role(plan, "control"));
  } else if (job.sequel != Sequel::none && is_finished(trace)) {
    follow_with(with_role(plan, "follow-up"));
  }
  return judge(job, trace, own_model, follow_up);
}

}  // namespace

const PlannedJob& with_role(const JobPlan& plan, std::string_view role) {
  const auto found = std::ranges::find(plan, role, &PlannedJob::role);
  if (found == plan.end()) throw CannotJudge(fmt::format("the case has no job with the role '{}'", role));
  return *found;
}

bool serves_the_judge(const PlannedJob& planned) {
  const Task task = planned.job.task;
  return task == Task::instantiate || task == Task::place || task == Task::consult;
}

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
  if (job.sequel != Sequel::none)
    plan.push_back({.role = "follow-up", .job = sequel_of(job), .after = "job"});
  return has_own_oracle(recipe) ? with_tiny_model(plan, folders.shared) : plan;
}

Verdict judge_plan(const JobPlan& plan, const TraceOf& trace_of) {
  const Job& job = with_role(plan, "job").job;
  if (!has_own_oracle(job)) return judge_runs(plan, trace_of, std::identity(), {});
  if (const Reason reason = tiny_model_lacks(job)) return not_run(*reason);
  TinyModel model(plan, trace_of);
  if (std::optional<Verdict> early = model.verdict_before()) return *std::move(early);
  const ScratchFolder folder(jobs_folder());
  return judge_runs(
      plan, trace_of, [&](const Job& planned) { return model.with_weights(planned, folder.path()); },
      [&](const Misreading& misreading) -> const OwnAnswer& { return model.answer(misreading); });
}

Job resolved_job(const JobPlan& plan, const TraceOf& trace_of) {
  const Job& planned = with_role(plan, "job").job;
  if (!has_own_oracle(planned)) return planned;
  Job job = TinyModel(plan, trace_of).fitted(planned);
  if (job.shape.parameters.empty())
    throw CannotJudge("the stack builds no tiny model of type " + job.shape.id);
  return job;
}

}  // namespace tunefork
