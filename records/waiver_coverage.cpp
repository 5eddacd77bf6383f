#include "records/waiver_coverage.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>

#include "records/waiver.h"

namespace tunefork {
namespace {

using ResultsById = std::map<std::string_view, const CaseResult*>;

// The causes of the cases that a waiver's entry names. Unset if none of them ran, or one could hide a cause.
std::optional<std::set<std::string>> causes_under(const std::string& entry, const ResultsById& results) {
  const std::string_view prefix = std::string_view(entry).substr(0, entry.find('*'));
  std::optional<std::set<std::string>> causes;
  for (auto at = results.lower_bound(prefix); at != results.end() && at->first.starts_with(prefix); ++at) {
    const CaseResult& result = *at->second;
    if (!has_run(result.verdict.outcome) || !glob_matches(entry, result.id)) continue;
    if (!rules_out_other_causes(result)) return std::nullopt;
    if (!causes) causes.emplace();
    causes->insert(result.verdict.causes.begin(), result.verdict.causes.end());
  }
  return causes;
}

}  // namespace

const Waiver* waiver_for(const std::vector<Waiver>& waivers, const std::string& id,
                         const std::string& cause) {
  const auto found = std::ranges::find_if(waivers, [&](const Waiver& waiver) {
    return std::ranges::count(waiver.causes, cause) > 0 &&
           std::ranges::any_of(waiver.cases, [&](const std::string& glob) { return glob_matches(glob, id); });
  });
  return found == waivers.end() || cause == unexplained ? nullptr : &*found;
}

bool lacks_evidence(const Verdict& verdict) {
  const auto has = [&](Outcome outcome) {
    return std::ranges::count(verdict.claims, outcome, &JudgedClaim::outcome) > 0;
  };
  return verdict.outcome == Outcome::fail && has(Outcome::error) && !has(Outcome::crash) &&
         !has(Outcome::hang);
}

bool is_waivable(const Verdict& verdict) {
  return is_failure(verdict.outcome) && !verdict.causes.empty() &&
         std::ranges::count(verdict.causes, unexplained) == 0 && !lacks_evidence(verdict);
}

bool is_wholly_judged(const Verdict& verdict) {
  return verdict.outcome == Outcome::pass || (verdict.outcome == Outcome::fail && is_waivable(verdict));
}

bool rules_out_other_causes(const CaseResult& result) {
  const Verdict& verdict = result.verdict;
  if (!verdict.plugin.empty()) return false;  // whose fault may hide the stack's
  // A crash that nobody has accepted yet may only have come before the defect that a waiver is for.
  return is_wholly_judged(verdict) || (is_waivable(verdict) && result.waived);
}

std::vector<Waiver> unneeded_waivers(const StackResult& stack) {
  ResultsById results;
  for (const CaseResult& result : stack.cases) results.emplace(result.id, &result);
  std::vector<Waiver> unneeded;
  for (const Waiver& waiver : stack.waivers) {
    Waiver idle_cases{{}, waiver.causes, waiver.reason};
    Waiver idle_causes = idle_cases;
    for (const std::string& entry : waiver.cases) {
      const std::optional<std::set<std::string>> seen = causes_under(entry, results);
      const auto may_occur = [&](const std::string& cause) { return !seen || seen->contains(cause); };
      (std::ranges::any_of(waiver.causes, may_occur) ? idle_causes : idle_cases).cases.push_back(entry);
      std::erase_if(idle_causes.causes, may_occur);
    }
    for (const Waiver& part : {idle_cases, idle_causes}) {
      if (!part.cases.empty() && !part.causes.empty()) unneeded.push_back(part);
    }
  }
  return unneeded;
}

}  // namespace tunefork
