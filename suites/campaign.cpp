#include "suites/campaign.h"

#include <fmt/format.h>

#include <algorithm>
#include <future>

#include "suites/support.h"

namespace tunefork {
namespace {

// A case and its twin in the plain loop tell which library is at fault.
void compare_drivers(std::vector<CaseResult>& results) {
  for (CaseResult& result : results) {
    if (!is_failure(result.verdict.outcome)) continue;
    std::string id = result.id;
    id.insert(id.find('/', id.find('/') + 1), "@accelerate");
    const auto twin = std::ranges::find(results, id, &CaseResult::id);
    if (twin == results.end()) continue;
    if (twin->verdict.outcome == Outcome::pass) {
      result.verdict.notes.emplace_back(
          "A plain loop over Accelerator passes this job, so the fault is on Trainer's side.");
    } else if (twin->verdict.causes == result.verdict.causes) {
      result.verdict.notes.emplace_back(
          "A plain loop over Accelerator fails the same way, so the fault lies below Trainer.");
    }
  }
}

void run_all(Bench& bench, const Campaign& campaign, std::vector<CaseResult>& results) {
  const auto& [cases, plugin, on_case, interrupted, discover] = campaign;
  std::mutex mutex;
  const auto run_lanes = [&](bool large, int count) {
    std::atomic<std::size_t> next = 0;
    const auto lane = [&] {
      for (std::size_t i = next++; i < cases.size() && !interrupted; i = next++) {
        if (is_large(cases[i].job) != large) continue;
        RanCase ran = bench.run_case(cases[i], plugin);
        // The signal has reached the ranks too, so what they last did says nothing about the stack.
        if (interrupted) return;
        const std::scoped_lock lock(mutex);
        on_case(ran);
        results[i] = std::move(ran.result);
      }
    };
    std::vector<std::future<void>> lanes(count);
    for (auto& running : lanes) running = std::async(std::launch::async, lane);
    for (auto& running : lanes) running.get();
  };
  run_lanes(false, bench.lanes());
  // Idle ranks hold half a GiB each, which the real shapes need.
  std::vector<Case> large;
  std::ranges::copy_if(cases, std::back_inserter(large),
                       [](const Case& entry) { return is_large(entry.job); });
  bench.plan_for(large);
  run_lanes(true, 1);
}

}  // namespace

StackResult on_bench(const StackRequest& request, const BenchSettings& settings,
                     const std::atomic<bool>& interrupted,
                     const std::function<void(Bench&, StackResult&)>& work) {
  StackResult result{.name = request.name,
                     .argument = request.argument,
                     .devices = settings.devices ? name(*settings.devices) : "auto",
                     .waivers = settings.waivers};
  std::ranges::copy(request.waivers, std::back_inserter(result.waivers));
  std::optional<Bench> bench;
  try {
    bench.emplace(request, settings, std::vector<Case>{});
    const Stack& stack = bench->runner().stack();
    result.packages = stack.packages;
    result.sources = stack.sources;
    result.notes = stack.notes;
    work(*bench, result);
    result.machine = bench->runner().machine();
  } catch (const DoesNotImport& error) {
    if (!interrupted) result.state = StackState::not_imported;
    result.problem = std::string("the stack installs but does not import: ") + error.what();
  } catch (const DemandNotMet& error) {
    result.problem = error.what();
  } catch (const CannotJudge& error) {
    if (!bench) result.state = StackState::not_installed;
    result.problem = error.what();
  }
  if (const auto& fault = settings.fault) {
    result.machine.injected_fault =
        fmt::format("copies from cuda:{} to cuda:{} deliver {}", fault->source, fault->target,
                    fault->corruption == Corruption::zeros ? "zeros" : "garbage");
  }
  return result;
}

StackResult run_campaign(const StackRequest& request, const BenchSettings& settings,
                         const Campaign& campaign) {
  StackResult result =
      on_bench(request, settings, campaign.interrupted, [&](Bench& bench, StackResult& stack) {
        Campaign whole = campaign;
        bench.plan_for(whole.cases);
        if (whole.discover && std::ranges::any_of(whole.cases, has_own_oracle, &Case::job))
          std::ranges::copy(whole.discover(bench.offered_model_types()), std::back_inserter(whole.cases));
        stack.cases.resize(whole.cases.size());
        run_all(bench, whole, stack.cases);
      });
  std::erase_if(result.cases, [](const CaseResult& entry) { return entry.id.empty(); });
  compare_drivers(result.cases);
  return result;
}

}  // namespace tunefork
