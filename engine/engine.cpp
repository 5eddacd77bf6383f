#include "engine/engine.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/enums.h"
#include "base/host.h"
#include "base/random.h"
#include "engine/devices.h"
#include "engine/job_plan.h"
#include "judge/ablation.h"
#include "judge/causes/causes.h"
#include "judge/chance.h"
#include "judge/claims.h"
#include "judge/whole_case.h"
#include "records/refusal.h"
#include "reference/oracle.h"
#include "runners/gpu_check.h"

namespace tunefork {
namespace {

using namespace std::chrono_literals;

constexpr int most_slots = 32;
constexpr double memory_per_slot = 1 << 30;  // for each kind of device
constexpr int processes_per_slot = 8;        // fewer are done sooner than another rank has imported the stack

int affordable_slots() {
  return std::clamp(std::min(cores(), static_cast<int>(available_memory() / (3 * memory_per_slot))), 1,
                    most_slots);
}

Runner runner_for(const StackRequest& request, const EngineSettings& settings) {
  RunnerSettings runner = settings.runner;
  const bool may_use_gpus = !settings.devices || settings.devices == Devices::cuda;
  if (may_use_gpus) runner.gpus = visible_gpus();
  // NCCL cannot join MIG slices, and a process may see only one of them.
  if (std::ranges::any_of(runner.gpus, [](const Gpu& gpu) { return !gpu.slice_of.empty(); }))
    runner.gpus.resize(1);
  const int gpus = static_cast<int>(runner.gpus.size()) * runner.nodes;
  if (gpus < settings.expected_gpus) {
    throw DemandNotMet(
        fmt::format("--expect-gpus is {}, and this run can use {}", settings.expected_gpus, gpus));
  }
  if (settings.devices == Devices::cuda && gpus == 0) {
    throw DemandNotMet(
        "--devices cuda needs a GPU, and nvidia-smi shows none that this run may use; "
        "--devices virtual runs the multi-GPU paths without one");
  }
  Stack stack = prepare_stack(request, gpus > 0, runner.progress);
  if (stack.torch.empty())
    throw CannotJudge(
        fmt::format("{} has no torch; give --stack the Python that you train with", stack.python.string()));
  if (!stack.cuda_build && (settings.devices == Devices::cuda || settings.expected_gpus > 0)) {
    throw DemandNotMet(
        "the run asks for GPUs, and the stack's torch is not a CUDA build; install one, or leave out "
        "--devices cuda and --expect-gpus");
  }
  return {std::move(stack), std::move(runner)};
}

// A plugin can import the modules and packages of its folder.
std::set<fs::path> with_its_neighbours(const fs::path& plugin) {
  if (plugin.empty()) return {};
  std::set<fs::path> parts{plugin};
  std::error_code unreadable;
  for (const fs::path& path : fs::directory_iterator(fs::absolute(plugin).parent_path(), unreadable)) {
    if (fs::is_regular_file(path.extension() == ".py" ? path : path / "__init__.py", unreadable))
      parts.insert(path);
  }
  return parts;
}

}  // namespace

std::optional<Devices> devices_named(const std::string& text) {
  for (const Devices devices : every<Devices>()) {
    if (text == name(devices)) return devices;
  }
  if (text != "auto")
    throw BadInput(fmt::format("'{}' is no kind of device; there are auto, cuda, virtual and cpu", text));
  return std::nullopt;
}

bool fail_alike(const Verdict& one, const Verdict& other) {
  if (!is_failure(one.outcome) || one.outcome != other.outcome || one.causes != other.causes) return false;
  // Two failures that nothing explains need have nothing in common.
  return std::ranges::count(one.causes, unexplained) == 0 ||
         (one.summary == other.summary && one.claims == other.claims);
}

Verdict cannot_judge(const std::exception& error) {
  return {.outcome = Outcome::error,
          .summary = fmt::format("Cannot judge: {}.", last_lines(error.what(), 1)),
          .traceback = error.what()};
}

std::string log_of(const Trace& trace) {
  std::string log;
  for (std::size_t rank = 0; rank < trace.ranks.size(); ++rank)
    log += fmt::format("--- rank {}\n{}\n", rank, trace.ranks[rank].log);
  return log;
}

void note_devices(const Job& job, CaseResult& result) {
  result.devices = name(job.devices);
  if (job.sharing != Sharing::none) result.shared_gpu = name(job.sharing);
}

Engine::Engine(const StackRequest& request, EngineSettings settings, const std::vector<Case>& cases)
    : settings_(std::move(settings)), runner_(runner_for(request, settings_)), slots_(affordable_slots()) {
  settings_.waivers.insert(settings_.waivers.end(), request.waivers.begin(), request.waivers.end());
  plan_for(cases);
}

void Engine::plan_for(const std::vector<Case>& cases) {
  runner_.release();
  plan_also(cases);
}

bool Engine::has(const Feature& feature, const Job& job) {
  const Job own = placed(job);
  return features(machine_lacks(own, site_of(runner_)) ? Devices::cpu : own.devices).has(feature);
}

std::optional<Verdict> Engine::lacks(const Job& job) {
  std::optional<Verdict> early = verdict_before(placed(job));
  return early && !has_run(early->outcome) ? early : std::nullopt;
}

Verdict Engine::try_job(const Job& job, const fs::path& plugin) {
  const Job own = placed(job);
  if (const std::optional<Verdict> early = verdict_before(own)) return *early;
  std::string log;
  return run_and_judge(own, plugin, log);
}

void Engine::plan_also(const std::vector<Case>& cases) {
  const Site site = site_of(runner_);
  std::map<std::pair<Devices, Sharing>, int> processes;
  const auto plan = [&](const Job& job) {
    if (machine_lacks(job, site)) return;
    int& planned = processes[{job.devices, job.sharing}];
    const int worthwhile = is_large(job) ? 1 : std::min(slots_, 1 + planned / processes_per_slot);
    planned += slots_needed(job);
    const int slots = std::max({slots_needed(job), job.resume_devices, worthwhile});
    job.sharing == Sharing::none ? runner_.reserve(job.devices, slots) : runner_.reserve_sharing(slots);
    if (has_own_oracle(job)) runner_.reserve(Devices::cpu, worthwhile);
  };
  for (const Case& entry : cases) {
    // Whether ranks can share a GPU is known only once they have started, so both answers are planned for.
    const Job hoped = at_best_place(entry.job, settings_.devices, site, [] { return Sharing::nccl; });
    plan(hoped);
    if (hoped.sharing != Sharing::none)
      plan(at_best_place(entry.job, settings_.devices, site, [] { return Sharing::none; }));
  }
}

std::string Engine::setup(const fs::path& plugin) const {
  std::string all = fingerprint(runner_.stack());
  for (const Gpu& gpu : runner_.settings().gpus) all += fmt::format("\n{} {}", gpu.name, gpu.driver);
  all +=
      fmt::format("\n{} {} {} {} {}", settings_.devices ? name(*settings_.devices) : "auto", settings_.seed,
                  settings_.timeout.value_or(0s).count(), settings_.runner.launcher, settings_.runner.nodes);
  if (const auto& fault = settings_.fault)
    all += fmt::format("\n{} {} {}", fault->source, fault->target, static_cast<int>(fault->corruption));
  for (const fs::path& part : {fs::read_symlink("/proc/self/exe"), resource("drivers")})
    all += "\n" + digest_of(part);
  for (const fs::path& part : with_its_neighbours(plugin)) all += "\n" + digest_of(part);
  return fmt::format("{:016x}", stable_hash(all));
}

Job Engine::placed(Job job) {
  job.seed += settings_.seed;
  job.fault = settings_.fault;
  return at_best_place(job, settings_.devices, site_of(runner_), [this] { return runner_.sharing(); });
}

Features Engine::features(Devices devices) { return Features(runner_.greeting(devices)); }

std::optional<Verdict> Engine::verdict_before(const Job& job) {
  if (const Reason reason = machine_lacks(job, site_of(runner_))) return not_run(*reason);
  if (job.task == Task::collect_natively) return std::nullopt;
  return features(job.devices).verdict_before(job);
}

Trace Engine::serve(const PlannedJob& planned, SharedJobs& shared) {
  const auto run = [this](const PlannedJob& own) {
    return runner_.run(own.job, {settings_.timeout.value_or(plain_timeout)});
  };
  return planned.on_cpu ? shared.once(planned, run) : run(planned);
}

Job Engine::resolved(const Job& job) {
  Job own = placed(job);
  const std::shared_ptr<SharedJobs> shared = shared_jobs_.of(own);
  if (!shared) return own;
  const ScratchFolder folder(jobs_folder());
  return resolved_job(shared->plan(own, folder.path()),
                      [&](const PlannedJob& planned) { return serve(planned, *shared); });
}

ModelTypes Engine::offered_model_types() { return features(Devices::cpu).model_types(); }

template <class Judge>
auto Engine::with_plan(const Job& recipe, const fs::path& plugin, std::string& log, Judge judge) {
  const bool large = is_large(recipe);
  const JobSettings job_settings{
      settings_.timeout.value_or(usual_timeout(recipe, settings_.timeout_if_plain)), plugin,
      large ? std::max(1, cores() / ranks(recipe.layout)) : 1};
  set_reference_threads(large ? cores() : 1);
  const auto run = [&](const Job& job) {
    Trace trace = runner_.run(job, job_settings);
    log += log_of(trace);
    return trace;
  };

  fs::path published;
  if (!recipe.shape.hub_id.empty()) {
    const RankTrace fetched =
        run({.task = Task::download, .shape = recipe.shape, .devices = recipe.devices}).ranks.front();
    if (fetched.folder.empty())
      throw CannotJudge(fmt::format("{} does not download: {}", recipe.shape.hub_id, fetched.exception));
    published = fetched.folder;
  }
  const std::shared_ptr<SharedJobs> shared = shared_jobs_.of(recipe);
  const ScratchFolder folder(jobs_folder());
  const JobPlan plan = shared ? shared->plan(recipe, folder.path())
                              : plan_jobs(recipe, {.own = folder.path(), .published = published});
  const auto trace_of = [&](const PlannedJob& planned) {
    if (serves_the_judge(planned)) return serve(planned, *shared);
    if (planned.role == "control")
      log += fmt::format("=== the same job without {}\n", refusal_of(recipe)->what);
    if (planned.role == "follow-up") log += "=== the follow-up job\n";
    return run(planned.job);
  };
  return judge(plan, trace_of);
}

Verdict Engine::run_and_judge(const Job& recipe, const fs::path& plugin, std::string& log) {
  return with_plan(recipe, plugin, log, judge_plan);
}

Verdict Engine::unless_by_chance(Job job, const fs::path& plugin, const Verdict& first, std::string& log) {
  constexpr int other_seeds = 3;
  std::optional<Verdict> exact;
  if (const std::optional<Job> in_fp32 = in_full_precision(job)) {
    log += "=== in fp32\n";
    exact = run_and_judge(*in_fp32, plugin, log);
  }
  for (int tries = 0; tries < other_seeds; ++tries) {
    job.seed += 1000;
    log += "=== with another seed\n";
    Verdict other = run_and_judge(job, plugin, log);
    if (could_be_chance(job, other)) continue;
    if (!may_replace(job, first, exact, other)) break;
    other.notes.push_back("This is with another seed. With the first, and so by chance: " + first.summary);
    return other;
  }
  return first;
}

void Engine::locate(Job job, const fs::path& plugin, Verdict& verdict, std::string& log) {
  const auto is_open = [](const JudgedClaim& claim) {
    return claim.outcome == Outcome::fail && std::ranges::count(claim.causes, unexplained) > 0 &&
           (claim.id == name(Claim::gradients) || claim.id == name(Claim::logits) ||
            claim.id == name(Claim::final_weights));
  };
  // DataParallel's threads would record in no order. A preference loss is no single row's.
  if (std::ranges::none_of(verdict.claims, is_open) || is_large(job) || is_aligning(job) ||
      job.layout.strategy == Strategy::data_parallel)
    return;
  job.watch = Watch::modules;
  job.follow_up = FollowUp::none;
  log += "=== watching each module\n";
  try {
    verdict.notes.push_back(with_plan(job, plugin, log, locate_in_plan));
  } catch (const CannotJudge& error) {
    verdict.notes.push_back(fmt::format("It is not known which module differs first: {}.", error.what()));
  }
}

void Engine::ablate(const Job& job, const fs::path& plugin, Verdict& verdict, std::string& log) {
  const std::optional<Ablation> ablation = ablation_for(job, verdict);
  if (!ablation || verdict_before(ablation->job)) return;
  log += fmt::format("=== without {}\n", ablation->setting);
  apply_ablation(*ablation, run_and_judge(ablation->job, plugin, log), verdict);
}

void Engine::try_cures(const Job& job, const fs::path& plugin, Verdict& verdict, std::string& log) {
  if (!plugin.empty()) {
    log += "=== without the plugin\n";
    Verdict bare = run_and_judge(job, {}, log);
    ablate(job, {}, bare, log);
    verdict.notes.push_back(
        fail_alike(bare, verdict) ? "It fails the same way without the plugin, so the fault is the stack's."
        : bare.outcome == Outcome::pass ? "It passes without the plugin, so the fault is the plugin's."
                                        : "Without the plugin: " + bare.summary);
    if (!fail_alike(bare, verdict)) verdict.plugin = fs::proximate(plugin);
    if (bare.outcome == Outcome::pass) return;
  }
  std::set<Workaround> tried{Workaround::none};
  for (const std::string& id : verdict.causes) {
    Job cured = job;
    cured.workaround = workaround_for(find_cause(id).value());
    if (job.workaround != Workaround::none || !tried.insert(cured.workaround).second) continue;
    if (features(job.devices).verdict_before(cured)) continue;
    log += fmt::format("=== with {}\n", setting_of(cured.workaround));
    if (run_and_judge(cured, plugin, log).outcome != Outcome::pass) continue;
    verdict.passes_with = setting_of(cured.workaround);
    return;
  }
}

RanCase Engine::run_case(const Case& entry, const fs::path& plugin, Inquiry inquiry) {
  RanCase ran{{.id = entry.id, .requirement = entry.requirement, .devices = "none"}};
  Verdict& verdict = ran.result.verdict;
  auto start = std::chrono::steady_clock::now();
  try {
    const Job job = placed(entry.job);
    const std::optional<Verdict> early = verdict_before(job);
    start = std::chrono::steady_clock::now();  // the ranks have started by now
    note_devices(job, ran.result);
    verdict = early ? *early : run_and_judge(job, plugin, ran.log);
    if (could_be_chance(job, verdict)) verdict = unless_by_chance(job, plugin, verdict, ran.log);
    if (!has_run(verdict.outcome)) {
      ran.result.devices = "none";
      ran.result.shared_gpu.clear();
      return ran;
    }
    if (ran.log.empty()) {  // the verdict came before the case's own job
      ran.log = verdict.traceback;
    } else if (is_failure(verdict.outcome)) {
      if (inquiry == Inquiry::whole) locate(job, plugin, verdict, ran.log);
      ablate(job, plugin, verdict, ran.log);
      if (inquiry == Inquiry::whole) try_cures(job, plugin, verdict, ran.log);
    } else if (verdict.outcome == Outcome::error && !plugin.empty()) {
      verdict.plugin = fs::proximate(plugin);
    }
    if (!plugin.empty() && job.driver == Driver::trl)
      verdict.notes.emplace_back(
          "TRL has its own trainer and collator, so those of a plugin were not tested.");
  } catch (const DoesNotImport&) {
    throw;
  } catch (const BrokenGpus&) {
    throw;
  } catch (const std::exception& error) {
    // A failure that was found stands, even if looking for its cure broke down.
    if (!is_failure(verdict.outcome)) verdict = cannot_judge(error);
  }
  ran.result.seconds =
      std::round(std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() * 1000) /
      1000;
  apply_waivers(settings_.waivers, ran.result);
  return ran;
}

}  // namespace tunefork
