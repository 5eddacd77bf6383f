#include "judge/whole_case.h"

#include "base/cache.h"
#include "base/errors.h"
#include "base/places.h"
#include "judge/first_difference.h"
#include "judge/judge.h"
#include "judge/tiny_model/roles.h"
#include "judge/tiny_model/tiny_model.h"

namespace tunefork {
namespace {

// `as_judged` gives a planned job what only the stack could tell.
Verdict judge_runs(const JobPlan& plan, const TraceOf& trace_of,
                   const std::function<Job(const Job&)>& as_judged, const OwnModel& own_model) {
  const Job job = as_judged(with_role(plan, "job").job);
  const Trace trace = trace_of(with_role(plan, "job"));
  std::optional<SecondJob> follow_up;
  const auto follow_with = [&](const PlannedJob& next) { follow_up = {as_judged(next.job), trace_of(next)}; };
  if (looks_refused(job, trace)) {
    follow_with(with_role(plan, "control"));
  } else if (job.follow_up != FollowUp::none && is_finished(trace)) {
    follow_with(with_role(plan, "follow-up"));
  }
  return judge(job, trace, own_model, follow_up);
}

}  // namespace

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

std::string locate_in_plan(const JobPlan& plan, const TraceOf& trace_of) {
  const PlannedJob& planned = with_role(plan, "job");
  if (has_own_oracle(planned.job)) {
    trace_of(with_role(plan, "build"));
    const Trace own = trace_of(with_role(plan, oracle_role({})));
    return first_difference(planned.job, trace_of(planned),
                            [&](const Tensors&, const Row& row, const MicroBatch&, Offset) {
                              return own_modules(own.ranks.at(0), row);
                            });
  }
  const Trace trace = trace_of(planned);
  const Oracle oracle(planned.job, trace.ranks.at(0).initial);
  return first_difference(planned.job, trace, std::bind_front(&Oracle::modules, &oracle));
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
