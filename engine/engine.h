// Takes cases down the path from Job to Verdict on one stack, for GoogleTest and the command alike.
#pragma once

#include "engine/devices.h"
#include "engine/features.h"
#include "engine/shared_jobs.h"
#include "fixtures/model_types.h"
#include "records/results.h"
#include "runners/runner.h"
#include "suites/case.h"

namespace tunefork {

struct EngineSettings {
  std::optional<Devices> devices;  // unset is `auto`
  int expected_gpus = 0;
  std::uint64_t seed = 0;
  std::optional<std::chrono::seconds> timeout;  // of one job; unset goes by its size
  std::chrono::seconds timeout_if_plain = plain_timeout;
  std::optional<CopyFault> fault;
  std::vector<Waiver> waivers;  // beside the stack's own
  RunnerSettings runner;        // its GPUs are found here
};

// "auto", "cuda", "virtual" or "cpu". Throws BadInput for anything else.
std::optional<Devices> devices_named(const std::string& name);

// Whether both are failures, and as far as their verdicts show the same one.
bool fail_alike(const Verdict& one, const Verdict& other);

// The outcome `error`, for what kept a case from its verdict.
Verdict cannot_judge(const std::exception& error);

// What every rank printed.
std::string log_of(const Trace& trace);

// For a case that ran as this job.
void note_devices(const Job& job, CaseResult& result);

// The stack cannot be tested as asked, although it may well install.
struct DemandNotMet : CannotJudge {
  using CannotJudge::CannotJudge;
};

struct RanCase {
  CaseResult result;
  std::string log;  // of every rank of every job
};

// Whether to run further jobs after a failure, to find where it starts, whose fault it is, and a cure.
enum class Inquiry { whole, none };

class Engine {
 public:
  // Finds or makes the stack, and plans enough ranks for `cases`. Throws DemandNotMet if the devices asked
  // for are not there, and CannotJudge if the stack does not install.
  Engine(const StackRequest& request, EngineSettings settings, const std::vector<Case>& cases);

  // Ends the ranks that there are, and plans just enough for `cases`. No case may be running.
  void plan_for(const std::vector<Case>& cases);
  // Plans for these too. It has no effect on ranks that have started.
  void plan_also(const std::vector<Case>& cases);

  // Whether the stack has that package or API, as the ranks that would run the job see it. Throws
  // CannotJudge if asking raised.
  bool has(const Feature& feature, const Job& job);

  // The verdict `unsupported`, if the machine or the stack lacks what the job needs.
  std::optional<Verdict> lacks(const Job& job);

  // Any number of threads may call it. Throws DoesNotImport and BrokenGpus; any other trouble is the outcome
  // `error`. `plugin` is Python that runs in every rank before each job.
  RanCase run_case(const Case& entry, const fs::path& plugin = {}, Inquiry inquiry = Inquiry::whole);
  // The same, without looking for whose fault a failure is or for a cure.
  Verdict try_job(const Job& job, const fs::path& plugin);

  // The job as it runs here: with its seed, its devices and, for an `other` architecture, its tiny model.
  Job resolved(const Job& job);
  // The architectures that the stack's transformers offers.
  ModelTypes offered_model_types();

  // A digest of all that could change a verdict: the stack, the GPUs, the settings, the plugin and tunefork.
  std::string setup(const fs::path& plugin) const;

  // How many small cases to have in hand: one more than can train, so that judging leaves no slot idle.
  int lanes() const { return slots_ + 1; }
  const Runner& runner() const { return runner_; }

 private:
  Job placed(Job job);
  Features features(Devices devices);
  // Why a placed job does not start: it is unsupported, or asking the stack about that has failed.
  std::optional<Verdict> verdict_before(const Job& job);
  // Runs a job that serves the judge: without the plugin, and once for all cases that share it.
  Trace serve(const PlannedJob& planned, SharedJobs& shared);
  // Plans the recipe's jobs, and gives `judge` the plan and the means to run each.
  template <class Judge>
  auto with_plan(const Job& recipe, const fs::path& plugin, std::string& log, Judge judge);
  Verdict run_and_judge(const Job& recipe, const fs::path& plugin, std::string& log);
  // The verdict for another seed that leaves nothing unexplained, or else `first`.
  Verdict unless_by_chance(Job job, const fs::path& plugin, const Verdict& first, std::string& log);
  // If no cause explains the wrong gradients, notes the first module that differs.
  void locate(Job job, const fs::path& plugin, Verdict& verdict, std::string& log);
  void ablate(const Job& job, const fs::path& plugin, Verdict& verdict, std::string& log);
  void try_cures(const Job& job, const fs::path& plugin, Verdict& verdict, std::string& log);

  EngineSettings settings_;
  Runner runner_;
  RecentSharedJobs shared_jobs_;
  int slots_ = 1;  // that the machine affords
};

}  // namespace tunefork
