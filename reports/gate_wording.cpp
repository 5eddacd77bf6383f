#include "reports/gate_wording.h"

#include <fmt/ranges.h>

#include "reports/safe_text.h"

namespace tunefork {
namespace {

std::string state_of(const CaseResult* result) {
  if (result == nullptr) return "missing";
  const Verdict& verdict = result->verdict;
  if (verdict.causes.empty()) return name(verdict.outcome);
  return fmt::format("{} ({})", name(verdict.outcome), fmt::join(verdict.causes, ", "));
}

}  // namespace

std::string conclusion_of(const Changes& changes) {
  const auto count = [&](Change change, const char* one, const char* many) {
    const std::size_t number = changes.of(change).size();
    return number == 0 ? "" : fmt::format(" {} {}.", number, number == 1 ? one : many);
  };
  const std::string reason = changes.refusal + changes.doubt;
  const std::string first_line = printable(reason.substr(0, reason.find('\n')));
  if (gate_status(changes) == 125)
    return fmt::format("Could not compare: {}{}", first_line, first_line.ends_with('.') ? "" : ".");
  const std::string regressions = count(Change::regression, "regression", "regressions");
  return (regressions.empty() ? "No regression." : regressions.substr(1)) +
         count(Change::waived_regression, "is waived", "are waived") + count(Change::fix, "fix", "fixes") +
         count(Change::unchanged_failure, "failure is unchanged", "failures are unchanged");
}

std::string words_of(const CaseChange& pair) {
  const std::string before = state_of(pair.baseline);
  const std::string after = state_of(pair.candidate);
  return printable(before == after ? before + " on both" : before + " → " + after);
}

std::string words_of(const PackageChange& package) {
  const auto or_absent = [](const std::string& version) { return version.empty() ? "absent" : version; };
  return printable(
      fmt::format("{} {} → {}", package.package, or_absent(package.baseline), or_absent(package.candidate)));
}

std::vector<Section> sections_of(const Changes& changes) {
  std::vector<Section> sections{{"Regressions", changes.of(Change::regression)},
                                {"Could not be compared", changes.of(Change::unjudged)},
                                {"Waived regressions", changes.of(Change::waived_regression)},
                                {"Fixes", changes.of(Change::fix)},
                                {"Failures that no longer run", changes.of(Change::no_longer_run)},
                                {"Unchanged failures", changes.of(Change::unchanged_failure)}};
  std::erase_if(sections, [](const Section& section) { return section.cases.empty(); });
  return sections;
}

}  // namespace tunefork
