#include "engine/kit/judge.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/enums.h"
#include "base/host.h"
#include "base/interruption.h"
#include "engine/kit/traces.h"
#include "engine/run.h"
#include "judge/whole_case.h"
#include "reference/oracle.h"
#include "runners/gpu_check.h"
#include "runners/greeting.h"
#include "stacks/pins.h"

namespace tunefork {
namespace {

class KitJudge {
 public:
  KitJudge(const Kit& kit, const Traces& traces) : kit_(kit), traces_(traces) {}

  // Throws DoesNotImport, and BadInput for a damaged kit.
  std::vector<RanCase> judge_group(const KitGroup& group) {
    const ScratchFolder work(jobs_folder());
    std::vector<RanCase> judged;
    std::optional<std::map<std::string, RecordedCase>> recorded;
    for (const KitCase& packed : lay_out(kit_, group, work.path())) {
      RanCase& ran = judged.emplace_back(RanCase{{packed.entry.id, packed.entry.requirement}});
      ran.result.devices = "none";
      try {
        if (!recorded) recorded = traces_.group(group.name);
        if (!recorded->contains(packed.entry.id)) throw CannotJudge(group.name + ".trace lacks this case");
        judge_case(packed, recorded->at(packed.entry.id), ran);
        if (ran.result.verdict.outcome == Outcome::error)
          ran.result.verdict.summary +=
              fmt::format(" To record it again, delete {}.trace and run record.py.", group.name);
      } catch (const DoesNotImport&) {
        throw;
      } catch (const std::exception& error) {
        ran.result.verdict = cannot_judge(error);
      }
    }
    return judged;
  }

 private:
  void judge_case(const KitCase& packed, const RecordedCase& recorded, RanCase& ran) {
    const auto placed = [&](const Job& job) {
      return at_place(job, packed.places.at(recorded.place), recorded.sharing);
    };
    const Job job = placed(packed.entry.job);
    Verdict& verdict = ran.result.verdict;
    if (const Reason reason = machine_lacks(job, traces_.machine().site)) {
      verdict = not_run(*reason);
    } else if (const std::optional<Verdict> early = features(job.devices).verdict_before(job)) {
      verdict = *early;
      ran.log = verdict.traceback;
    } else {
      JobPlan plan = packed.plan;
      for (PlannedJob& planned : plan) {
        if (!planned.on_cpu) planned.job = placed(planned.job);
      }
      set_reference_threads(is_large(job) ? cores() : 1);
      verdict = judge_plan(plan, [&](const PlannedJob& planned) {
        const auto found = recorded.jobs.find(planned.role);
        if (found == recorded.jobs.end())
          throw CannotJudge(fmt::format("the job with the role '{}' was not recorded", planned.role));
        ran.log += fmt::format("=== {}\n{}", planned.role, log_of(found->second.trace));
        ran.result.seconds += found->second.seconds;
        return found->second.trace;
      });
    }
    if (has_run(verdict.outcome)) note_devices(job, ran.result);
  }

  const Features& features(Devices devices) {
    const std::scoped_lock lock(mutex_);
    if (!features_.contains(devices)) features_.emplace(devices, traces_.greeting(devices));
    return features_.at(devices);
  }

  const Kit& kit_;
  const Traces& traces_;
  std::mutex mutex_;
  std::map<Devices, Features> features_;
};

void describe_stack(const Kit& kit, const Traces& traces, StackResult& stack) {
  const RecordedMachine& machine = traces.machine();
  stack.packages = machine.packages;
  stack.sources = machine.sources;
  stack.setup = kit.id.substr(0, 16) + traces.id();
  // The commands in the reports then install these releases.
  if (stack.sources.empty()) stack.argument = fmt::to_string(fmt::join(exact_pins(stack.packages), " "));
  stack.notes.emplace_back(
      "Judged from a kit's traces. Unlike `tunefork run`, a kit tries no workaround for a failure.");
  if (!machine.plugin.empty())
    stack.notes.push_back(fmt::format("It ran with the plugin {}.", machine.plugin));
}

void require_gpus(const Kit& kit, const RecordedMachine& machine, int expected) {
  if (!machine.gpu_fault.empty()) throw BrokenGpus(machine.gpu_fault);
  if (std::ssize(machine.site.gpus) < expected) {
    throw DemandNotMet(fmt::format("--expect-gpus is {}, and the recording could use {}", expected,
                                   machine.site.gpus.size()));
  }
  if (kit.request.devices == Devices::cuda && machine.site.gpus.empty())
    throw DemandNotMet("the kit was packed with --devices cuda, and the torch that recorded it saw no GPU");
}

// Throws DoesNotImport.
void take_greetings(const Kit& kit, const Traces& traces, StackResult& stack) {
  std::set<std::string> notes;
  for (const Devices devices : every<Devices>()) {
    if (!traces.has_greeting(devices)) continue;
    const std::string greeting = traces.greeting(devices);
    std::ranges::copy(notes_on_forking(greeting), std::inserter(notes, notes.end()));
    if (devices == Devices::cuda) {
      stack.machine = machine_of(greeting, traces.machine().site.gpus);
      stack.machine.topology = traces.machine().topology;
    }
    const std::vector<Case> unknown = select_new_cases(profile_named(kit.request.profile), kit.request.globs,
                                                       Features(greeting).model_types());
    if (unknown.empty()) continue;
    notes.insert(
        fmt::format("This stack has model types that are new to tunefork. `tunefork run` would add {} cases "
                    "for them, such "
                    "as {}, and a kit cannot.",
                    unknown.size(), unknown.front().id));
  }
  stack.notes.insert(stack.notes.end(), notes.begin(), notes.end());
}

// Returns what went wrong if the GPUs broke later on. The traces from before that stand.
std::string take_gpu_checks(const Traces& traces, StackResult& stack) {
  if (traces.machine().site.gpus.empty()) return "";
  std::map<std::string, std::string> faults;
  for (const auto& [check, job] : traces.gpu_checks()) faults[check] = fault_in_gpu_check(job.trace);
  if (!faults["first"].empty()) throw BrokenGpus(faults["first"]);
  if (faults.contains("gloo")) stack.notes.push_back(why_ranks_cannot_share(faults["nccl"], faults["gloo"]));
  return faults["again"];
}

void judge_groups(const Kit& kit, const Traces& traces, const KitJudging& judging, bool skips_missing,
                  StackResult& stack) {
  KitJudge judge(kit, traces);
  std::mutex mutex;
  for (const bool large : {false, true}) {
    in_lanes(large ? 1 : cores(), kit.groups.size(), [&](std::size_t index) {
      const KitGroup& group = kit.groups[index];
      if (group.large != large || (skips_missing && !traces.has_group(group.name))) return;
      std::vector<RanCase> judged = judge.judge_group(group);
      const std::scoped_lock lock(mutex);
      for (RanCase& ran : judged) {
        apply_waivers(judging.waivers, ran.result);
        judging.on_case(ran);
        stack.cases.push_back(std::move(ran.result));
      }
    });
  }
}

}  // namespace

StackResult judge_kit(const Kit& kit, const fs::path& folder, const KitJudging& judging) {
  StackResult stack{.name = fs::weakly_canonical(folder).filename(),
                    .devices = kit.request.devices ? name(*kit.request.devices) : "auto",
                    .waivers = judging.waivers};
  try {
    const Traces traces(folder, kit.id);
    describe_stack(kit, traces, stack);
    require_gpus(kit, traces.machine(), judging.expected_gpus);
    take_greetings(kit, traces, stack);
    const std::string later_fault = take_gpu_checks(traces, stack);
    judging.on_start(stack);
    judge_groups(kit, traces, judging, !later_fault.empty(), stack);
    if (!later_fault.empty()) throw BrokenGpus(later_fault, true);
    if (!interrupted() && stack.cases.size() != kit.cases.size())
      throw CannotJudge("the kit lacks some of its cases");
  } catch (const DoesNotImport& error) {
    stack.state = StackState::not_imported;
    stack.problem = problem_of(error);
  } catch (const CannotJudge& error) {
    stack.problem = error.what();
  }
  put_together(kit.cases, stack.cases);
  return stack;
}

}  // namespace tunefork
