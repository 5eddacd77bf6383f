#include "engine/run.h"

#include <fmt/format.h>

#include <algorithm>
#include <future>

#include "base/interruption.h"
#include "engine/devices.h"

namespace tunefork {
namespace {

// A case and its counterpart in the plain loop tell which library is at fault.
void compare_drivers(std::vector<CaseResult>& results) {
  for (CaseResult& result : results) {
    if (!is_failure(result.verdict.outcome)) continue;
    std::string id = result.id;
    id.insert(id.find('/', id.find('/') + 1), "@accelerate");
    const auto in_plain_loop = std::ranges::find(results, id, &CaseResult::id);
    if (in_plain_loop == results.end()) continue;
    // A resumed run may have said it already.
    std::erase_if(result.verdict.notes,
                  [](const std::string& note) { return note.starts_with("A plain loop"); });
    if (in_plain_loop->verdict.outcome == Outcome::pass) {
      result.verdict.notes.emplace_back(
          "A plain loop over Accelerator passes this job, so the fault is on Trainer's side.");
    } else if (fail_alike(in_plain_loop->verdict, result.verdict)) {
      result.verdict.notes.emplace_back(
          "A plain loop over Accelerator fails the same way, so the fault lies below Trainer.");
    }
  }
}

void run_all(Engine& engine, const RunPlan& run_plan, std::vector<CaseResult>& results) {
  const std::vector<Case>& cases = run_plan.cases;
  std::mutex mutex;
  const auto run_lanes = [&](bool large, int count) {
    in_lanes(count, cases.size(), [&](std::size_t i) {
      if (is_large(cases[i].job) != large) return;
      RanCase ran = engine.run_case(cases[i], run_plan.plugin);
      // The signal has reached the ranks too, so what they last did says nothing about the stack.
      if (interrupted()) return;
      const std::scoped_lock lock(mutex);
      run_plan.on_case(ran);
      results.push_back(std::move(ran.result));
    });
  };
  run_lanes(false, engine.lanes());
  // Idle ranks hold half a GiB each, which the real shapes need.
  std::vector<Case> large;
  std::ranges::copy_if(cases, std::back_inserter(large),
                       [](const Case& entry) { return is_large(entry.job); });
  engine.plan_for(large);
  run_lanes(true, 1);
}

std::vector<Case> without_results(std::vector<Case> cases, const StackResult& stack) {
  std::set<std::string_view> ended;
  for (const CaseResult& result : stack.cases) ended.insert(result.id);
  std::erase_if(cases, [&](const Case& entry) { return ended.contains(entry.id); });
  return cases;
}

}  // namespace

void in_lanes(int lanes, std::size_t count, const std::function<void(std::size_t)>& work) {
  std::atomic<std::size_t> next = 0;
  const auto lane = [&] {
    try {
      for (std::size_t i = next++; i < count && !interrupted(); i = next++) work(i);
    } catch (...) {
      next = count;
      throw;
    }
  };
  std::vector<std::future<void>> running(lanes);
  for (auto& one : running) one = std::async(std::launch::async, lane);
  for (auto& one : running) one.get();
}

void put_together(const std::vector<std::string>& ids, std::vector<CaseResult>& results) {
  std::map<std::string, std::size_t> places;
  for (const std::string& id : ids) places.try_emplace(id, places.size());
  std::ranges::stable_sort(results, {}, [&](const CaseResult& result) {
    return places.contains(result.id) ? places.at(result.id) : places.size();
  });
  compare_drivers(results);
}

std::string problem_of(const DoesNotImport& error) {
  return std::string("the stack installs but does not import: ") + error.what();
}

StackResult with_engine(const StackRequest& request, const EngineSettings& settings,
                        const std::function<void(Engine&, StackResult&)>& work) {
  StackResult result{.name = request.name,
                     .argument = request.argument,
                     .devices = settings.devices ? name(*settings.devices) : "auto",
                     .waivers = settings.waivers};
  std::ranges::copy(request.waivers, std::back_inserter(result.waivers));
  std::optional<Engine> engine;
  try {
    engine.emplace(request, settings, std::vector<Case>{});
    const Stack& stack = engine->runner().stack();
    result.packages = stack.packages;
    result.sources = stack.sources;
    result.notes = stack.notes;
    work(*engine, result);
  } catch (const DoesNotImport& error) {
    if (!interrupted()) result.state = StackState::not_imported;
    result.problem = problem_of(error);
  } catch (const DemandNotMet& error) {
    result.problem = error.what();
  } catch (const CannotJudge& error) {
    if (!engine && !interrupted()) result.state = StackState::not_installed;
    result.problem = error.what();
  }
  if (engine) {
    // A resumed run may have needed no GPU for what was left.
    if (const Machine used = engine->runner().machine(); !used.gpus.empty() || result.machine.gpus.empty())
      result.machine = used;
    std::ranges::copy(engine->runner().notes(), std::back_inserter(result.notes));
  }
  if (const auto& fault = settings.fault) {
    result.machine.injected_fault =
        fmt::format("copies from cuda:{} to cuda:{} deliver {}", fault->source, fault->target,
                    fault->corruption == Corruption::zeros ? "zeros" : "garbage");
  }
  return result;
}

StackResult run_cases(const StackRequest& request, const EngineSettings& settings, const RunPlan& run_plan) {
  std::vector<Case> all = run_plan.cases;
  StackResult result = with_engine(request, settings, [&](Engine& engine, StackResult& stack) {
    stack.setup = engine.setup(run_plan.plugin);
    if (run_plan.on_start) run_plan.on_start(stack);
    engine.plan_for(without_results(all, stack));
    if (run_plan.discover && std::ranges::any_of(all, has_own_oracle, &Case::job))
      std::ranges::copy(run_plan.discover(engine.offered_model_types()), std::back_inserter(all));
    run_all(engine, {without_results(all, stack), run_plan.plugin, run_plan.on_case}, stack.cases);
  });
  std::vector<std::string> ids;
  std::ranges::transform(all, std::back_inserter(ids), &Case::id);
  put_together(ids, result.cases);
  return result;
}

}  // namespace tunefork
