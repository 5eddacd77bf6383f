#include "records/changes.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "records/older_results.h"
#include "records/verdict_change.h"
#include "records/waiver.h"

namespace tunefork {
namespace {

bool ran(const CaseResult* result) { return result != nullptr && has_run(result->verdict.outcome); }

bool came_out(const CaseResult* result, Outcome outcome) {
  return result != nullptr && result->verdict.outcome == outcome;
}

bool has_verdict(const CaseResult* result) { return ran(result) && !came_out(result, Outcome::error); }

std::string kind_of_device(const CaseResult& result) {
  return result.shared_gpu.empty() ? result.devices : "shared cuda";
}

// Between the stand-ins for a GPU a rank, as releases of tunefork differ in which one a case gets.
bool has_moved(const CaseChange& pair) {
  if (!ran(pair.baseline) || !ran(pair.candidate)) return false;
  const std::string before = kind_of_device(*pair.baseline);
  const std::string after = kind_of_device(*pair.candidate);
  return before != after && before != "cuda" && after != "cuda";
}

// For a case that has a verdict on both sides, or did not run in the baseline.
Change change_of_verdict(CaseChange& pair, const std::vector<Waiver>& waivers, bool older) {
  const Verdict& after = pair.candidate->verdict;
  VerdictChange change =
      change_from(ran(pair.baseline) ? *pair.baseline : CaseResult{.verdict = {Outcome::pass}}, after, older);
  pair.left_out = std::move(change.left_out);
  pair.how = change.worse;
  if (!change.worse.empty()) return Change::regression;
  if (!change.new_causes.empty()) {
    CaseResult added{.id = pair.id, .verdict = after};
    added.verdict.causes = change.new_causes;
    apply_waivers(waivers, added);
    return added.waived ? Change::waived_regression : Change::regression;
  }
  if (!change.lost_claim.empty()) {
    pair.how = fmt::format("the check '{}' can no longer be judged", change.lost_claim);
    return Change::unjudged;
  }
  if (change.fails_there) {
    pair.how = "what fails now is beyond what the baseline checked";
    return Change::not_compared;
  }
  if (change.fixed) return Change::fix;
  return is_failure(after.outcome) ? Change::unchanged_failure : Change::none;
}

// For a case that the candidate did not run.
Change change_of_absence(const CaseChange& pair, const StackResult& candidate, bool older) {
  if (!ran(pair.baseline)) return Change::none;
  if (!has_verdict(pair.baseline)) return older ? Change::not_compared : Change::unjudged;
  if (pair.candidate == nullptr)
    return older && candidate.state == StackState::ready ? Change::not_compared : Change::regression;
  if (older && needs_gpus_now(*pair.baseline, *pair.candidate)) return Change::not_compared;
  // Such as a ROCm build of torch, or no compiler: that says nothing about the training.
  const bool lacks_the_devices = pair.candidate->verdict.summary.starts_with("Not run: virtual GPUs ");
  return lacks_the_devices ? Change::unjudged : Change::regression;
}

Change change_of(CaseChange& pair, const StackResult& baseline, const StackResult& candidate, bool older) {
  if (came_out(pair.candidate, Outcome::error)) return Change::unjudged;
  if (!ran(pair.candidate)) return change_of_absence(pair, candidate, older);
  if (older && has_moved(pair)) {
    pair.how = fmt::format("it ran on {} devices, and now on {}", kind_of_device(*pair.baseline),
                           kind_of_device(*pair.candidate));
    return Change::not_compared;
  }
  if (older && !has_verdict(pair.baseline)) return Change::not_compared;
  const bool passes = came_out(pair.candidate, Outcome::pass);
  if (pair.baseline == nullptr) return passes ? Change::not_compared : Change::unjudged;
  if (came_out(pair.baseline, Outcome::error)) return passes ? Change::none : Change::unjudged;
  return change_of_verdict(pair, baseline.waivers, older);
}

std::vector<CaseChange> paired(const StackResult& baseline, const StackResult& candidate, bool older) {
  std::vector<CaseChange> pairs;
  std::map<std::string, std::size_t> places;
  for (const CaseResult& result : baseline.cases) {
    places[result.id] = pairs.size();
    pairs.push_back({.id = result.id, .baseline = &result});
  }
  for (const CaseResult& result : candidate.cases) {
    const auto [place, is_new] = places.try_emplace(result.id, pairs.size());
    if (is_new) pairs.push_back({.id = result.id});
    pairs[place->second].candidate = &result;
  }
  for (CaseChange& pair : pairs) pair.change = change_of(pair, baseline, candidate, older);
  return pairs;
}

// Empty unless the pair ran on different kinds of device, or one side had none of the other's kind.
std::string other_devices(const CaseChange& pair, const StackResult& baseline, const StackResult& candidate) {
  const auto had = [](const StackResult& stack, const std::string& kind) {
    const bool used = std::ranges::count(stack.cases, kind, &CaseResult::devices) > 0;
    return (stack.devices == "auto" || stack.devices == kind) &&
           (kind != "cuda" || used || !stack.machine.gpus.empty());
  };
  if (ran(pair.baseline) && ran(pair.candidate)) {
    if (kind_of_device(*pair.baseline) == kind_of_device(*pair.candidate)) return "";
    return fmt::format("{} ran on {} devices in the baseline and on {} devices in the candidate", pair.id,
                       kind_of_device(*pair.baseline), kind_of_device(*pair.candidate));
  }
  if (ran(pair.baseline) && !had(candidate, pair.baseline->devices))
    return fmt::format("{} ran on {} devices in the baseline, and the candidate had none", pair.id,
                       pair.baseline->devices);
  if (ran(pair.candidate) && !had(baseline, pair.candidate->devices))
    return fmt::format("{} ran on {} devices in the candidate, and the baseline had none", pair.id,
                       pair.candidate->devices);
  return "";
}

std::string refusal_of(const Results& results) {
  if (!results.complete || results.stacks.size() != 2) return "the results are incomplete";
  const StackResult& baseline = results.stacks[0];
  const StackResult& candidate = results.stacks[1];
  if (!baseline.problem.empty() && baseline.cases.empty()) return "in the baseline, " + baseline.problem;
  if (baseline.state != StackState::ready ||
      std::ranges::none_of(baseline.cases, [](const CaseResult& result) { return ran(&result); }))
    return "the baseline has a verdict on none of the chosen cases";
  // A candidate that installs and does not import has lost every case.
  const bool never_started = !candidate.problem.empty() && candidate.cases.empty();
  if (candidate.state == StackState::not_installed || (never_started && candidate.state == StackState::ready))
    return "in the candidate, " + candidate.problem;
  return "";
}

}  // namespace

std::vector<CaseChange> Changes::of(Change change) const {
  std::vector<CaseChange> found;
  std::ranges::copy_if(cases, std::back_inserter(found),
                       [&](const CaseChange& pair) { return pair.change == change; });
  return found;
}

std::vector<PackageChange> package_changes(const StackResult& baseline, const StackResult& candidate) {
  const auto version = [](const StackResult& stack, const std::string& package) -> std::string {
    if (!stack.packages.contains(package)) return "";
    if (!stack.sources.contains(package)) return stack.packages.at(package);
    return fmt::format("{} ({})", stack.packages.at(package), stack.sources.at(package));
  };
  std::set<std::string> packages;
  for (const StackResult* stack : {&baseline, &candidate}) {
    for (const auto& [package, ignored] : stack->packages) packages.insert(package);
  }
  std::vector<PackageChange> changes;
  for (const std::string& package : packages) {
    PackageChange change{package, version(baseline, package), version(candidate, package)};
    if (change.baseline != change.candidate) changes.push_back(std::move(change));
  }
  return changes;
}

Changes changes_of(const Results& results) {
  Changes changes{.refusal = refusal_of(results)};
  if (!changes.refusal.empty()) return changes;
  const StackResult& baseline = results.stacks[0];
  const StackResult& candidate = results.stacks[1];
  changes.packages = package_changes(baseline, candidate);
  if (changes.packages.empty() && !baseline.packages.empty()) {
    const bool same = !baseline.setup.empty() && baseline.setup == candidate.setup;
    changes.likeness = same ? Likeness::same_environment : Likeness::same_versions;
  }
  changes.older_baseline = !names_claims(baseline) && names_claims(candidate);
  std::vector<CaseChange> pairs = paired(baseline, candidate, changes.older_baseline);
  for (const CaseChange& pair : pairs) {
    if (candidate.state == StackState::not_imported) break;
    if (changes.older_baseline && (has_moved(pair) || !ran(pair.baseline))) continue;
    changes.refusal = other_devices(pair, baseline, candidate);
    if (!changes.refusal.empty()) return changes;
  }
  changes.cases = std::move(pairs);

  const auto compared = [](const CaseChange& pair) {
    return has_verdict(pair.baseline) && has_verdict(pair.candidate) && !has_moved(pair);
  };
  if (!candidate.problem.empty()) {
    changes.doubt = "in the candidate, " + candidate.problem;
  } else if (const auto unjudged = changes.of(Change::unjudged); !unjudged.empty()) {
    changes.doubt = unjudged.front().how.empty()
                        ? fmt::format("one side has no verdict on {}", unjudged.front().id)
                        : fmt::format("in {}, {}", unjudged.front().id, unjudged.front().how);
  } else if (std::ranges::none_of(changes.cases, compared)) {
    changes.doubt = "no case ran on both sides";
  }
  return changes;
}

int gate_status(const Changes& changes) {
  if (!changes.of(Change::regression).empty()) return 1;
  return changes.refusal.empty() && changes.doubt.empty() ? 0 : 125;
}

}  // namespace tunefork
