// What the traces of a case say about its tiny model, for an architecture that the reference lacks.
#pragma once

#include "records/job_plan.h"
#include "records/obstacles.h"
#include "reference/oracle.h"

namespace tunefork {

// The limits that fixtures/model_types.yml declares for the job's type.
Reason tiny_model_lacks(const Job& job);

class TinyModel {
 public:
  // Asks for the trace of building it. Both arguments must outlive this. Throws CannotJudge if a trace is
  // missing or incomplete.
  TinyModel(const JobPlan& plan, const TraceOf& trace_of);

  // Nothing if the case can be judged on this model. If the model has failed, that is the case's verdict.
  std::optional<Verdict> verdict_before() const;
  // The job with this model's config, parameters and LoRA targets.
  Job fitted(Job job) const;
  // The same, with the weights that it must start from in files of the judge's own, under `folder`.
  Job with_weights(const Job& planned, const fs::path& folder) const;
  // An OwnModel. It asks for each reading's trace once.
  const OwnAnswer& answer(const Misreading& misreading);

 private:
  RankTrace trace(std::string_view role) const;
  void take_in(const RankTrace& built);
  // For a default config that the shrinking rules were written for, which the job of that role built.
  std::optional<Verdict> listed_failure(const RankTrace& built, std::string_view role,
                                        std::string_view real_size) const;
  // For a user's config, or a type that is new to tunefork.
  std::optional<Verdict> unlisted_failure(const RankTrace& built) const;
  std::optional<Verdict> failure_before_shrinking() const;
  // What the model's class and config do not offer.
  Reason lacks(const Job& job) const;
  bool stays_on_one_device() const;

  const JobPlan& plan_;
  const TraceOf& trace_of_;
  Job job_;  // as it was planned

  std::optional<Verdict> failure_;
  Shape shape_;
  Arrays weights_;
  std::vector<std::string> head_;     // the modules that a classifier adds to its base
  bool later_jobs_agree_ = false;     // they were left the head and the LoRA targets that the judge works out
  std::vector<std::string> targets_;  // of LoRA
  std::set<std::string> plans_;       // "tp" and "ep", if it has a plan for that parallelism
  bool splits_ = false;
  bool recomputes_ = false;
  bool uneven_ = false;
  bool offers_load_balancing_ = false;
  bool gives_load_balancing_ = false;

  std::map<std::string, OwnAnswer> answers_;  // by role
};

}  // namespace tunefork
