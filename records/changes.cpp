#include "records/changes.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "records/waiver.h"

namespace tunefork {
namespace {

bool ran(const CaseResult* result) { return result != nullptr && has_run(result->verdict.outcome); }

// The causes of `verdict` that `other` lacks. Two unexplained failures are alike only if they end alike.
std::vector<std::string> causes_beyond(const Verdict& verdict, const Verdict& other) {
  std::vector<std::string> causes = verdict.causes;
  if (causes.empty()) causes = {unexplained};
  std::erase_if(causes, [&](const std::string& cause) {
    const bool shared =
        std::ranges::count(other.causes, cause) > 0 || (cause == unexplained && other.causes.empty());
    return shared && (cause != unexplained || verdict.outcome == other.outcome);
  });
  return causes;
}

Change change_of(const CaseChange& pair, const std::vector<Waiver>& waivers) {
  const auto is = [](const CaseResult* result, Outcome outcome) {
    return result != nullptr && result->verdict.outcome == outcome;
  };
  const bool failed = pair.baseline != nullptr && is_failure(pair.baseline->verdict.outcome);
  if (is(pair.candidate, Outcome::error)) return Change::unjudged;
  if (is(pair.candidate, Outcome::pass)) return failed ? Change::fix : Change::none;
  if (is(pair.baseline, Outcome::error)) return Change::unjudged;
  if (!ran(pair.candidate)) {
    if (is(pair.baseline, Outcome::pass)) return Change::regression;
    return failed ? Change::no_longer_run : Change::none;
  }
  if (pair.baseline == nullptr) return Change::unjudged;

  const Verdict before = failed ? pair.baseline->verdict : Verdict{};
  const Verdict& after = pair.candidate->verdict;
  CaseResult added{.id = pair.id,
                   .verdict = {.outcome = after.outcome, .causes = causes_beyond(after, before)}};
  if (added.verdict.causes.empty())
    return causes_beyond(before, after).empty() ? Change::unchanged_failure : Change::fix;
  apply_waivers(waivers, added);
  return added.waived ? Change::waived_regression : Change::regression;
}

std::vector<CaseChange> paired(const StackResult& baseline, const StackResult& candidate) {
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
  for (CaseChange& pair : pairs) pair.change = change_of(pair, baseline.waivers);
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
    if (pair.baseline->devices == pair.candidate->devices) return "";
    return fmt::format("{} ran on {} devices in the baseline and on {} devices in the candidate", pair.id,
                       pair.baseline->devices, pair.candidate->devices);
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
  std::vector<CaseChange> pairs = paired(baseline, candidate);
  for (const CaseChange& pair : pairs) {
    if (candidate.state == StackState::not_imported) break;
    changes.refusal = other_devices(pair, baseline, candidate);
    if (!changes.refusal.empty()) return changes;
  }
  changes.cases = std::move(pairs);

  const auto compared = [](const CaseChange& pair) { return ran(pair.baseline) && ran(pair.candidate); };
  if (!candidate.problem.empty()) {
    changes.doubt = "in the candidate, " + candidate.problem;
  } else if (const auto unjudged = changes.of(Change::unjudged); !unjudged.empty()) {
    changes.doubt = fmt::format("one side has no verdict on {}", unjudged.front().id);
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
