#include "reports/gate_wording.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/text.h"
#include "reports/safe_text.h"
#include "reports/wording.h"

namespace tunefork {
namespace {

std::string state_of(const CaseResult* result) {
  if (result == nullptr) return "missing";
  const Verdict& verdict = result->verdict;
  if (verdict.causes.empty()) return name(verdict.outcome);
  return fmt::format("{} ({})", name(verdict.outcome), fmt::join(verdict.causes, ", "));
}

std::string outcome_of(const Changes& changes) {
  const auto count = [&](Change change, const char* one, const char* many) {
    const std::size_t number = changes.of(change).size();
    return number == 0 ? "" : fmt::format(" {} {}.", number, number == 1 ? one : many);
  };
  const std::string reason = changes.refusal + changes.doubt;
  const std::string first_line = printable(reason.substr(0, reason.find('\n')));
  if (gate_status(changes) == 125)
    return fmt::format("Could not compare: {}{}", first_line, first_line.ends_with('.') ? "" : ".");
  const auto skipped = std::ranges::count_if(changes.cases, [](const CaseChange& pair) {
    return pair.change == Change::none && pair.candidate != nullptr &&
           !has_run(pair.candidate->verdict.outcome);
  });
  const std::string regressions = count(Change::regression, "regression", "regressions");
  return (regressions.empty() ? "No regression." : regressions.substr(1)) +
         count(Change::waived_regression, "new failure is waived", "new failures are waived") +
         count(Change::fix, "fix", "fixes") +
         count(Change::unchanged_failure, "failure is unchanged", "failures are unchanged") +
         count(Change::not_compared, "case was not compared", "cases were not compared") +
         (skipped == 0 ? "" : fmt::format(" {} did not run.", counted(skipped, "case")));
}

}  // namespace

std::string likeness_of(const Changes& changes) {
  switch (changes.likeness) {
    case Likeness::same_environment:
      return "Both sides are the same environment, so no change was tested: check that what you named holds "
             "the pin that you changed.";
    case Likeness::same_versions:
      return "Both sides have the same version of every package, so no change of pins was tested.";
    case Likeness::different: break;
  }
  return "";
}

std::string conclusion_of(const Changes& changes) {
  const std::string likeness = likeness_of(changes);
  return likeness + (likeness.empty() ? "" : " ") + outcome_of(changes);
}

std::string words_of(const CaseChange& pair) {
  const std::string before = state_of(pair.baseline);
  const std::string after = state_of(pair.candidate);
  return printable((before == after ? before + " on both" : before + " → " + after) +
                   (pair.how.empty() ? "" : "; " + pair.how));
}

std::string words_of(const PackageChange& package) {
  const auto or_absent = [](const std::string& version) { return version.empty() ? "absent" : version; };
  return printable(
      fmt::format("{} {} → {}", package.package, or_absent(package.baseline), or_absent(package.candidate)));
}

std::string decision_of(const Changes& changes) {
  const int status = gate_status(changes);
  if (status == 125) return "Not decided.";
  if (status != 0) return "Do not take this change as it is.";
  return changes.of(Change::waived_regression).empty() ? "Nothing that was tested got worse."
                                                       : "Only what you have waived got worse.";
}

std::string moved_pins(const Changes& changes) {
  std::vector<std::string> moved;
  for (const PackageChange& package : changes.packages) {
    if (std::ranges::count(shown_packages, package.package) > 0) moved.push_back(words_of(package));
  }
  if (const auto others = std::ssize(changes.packages) - std::ssize(moved); others > 0)
    moved.push_back(counted(others, moved.empty() ? "package that is not under test" : "other package",
                            moved.empty() ? "packages that are not under test" : ""));
  return moved.empty() ? "No pin moved." : fmt::format("Pins that moved: {}.", fmt::join(moved, ", "));
}

std::vector<Defect> new_defects(const Results& results, const Changes& changes) {
  std::map<std::string, std::vector<const CaseResult*>> by_cause;
  for (const CaseChange& pair : changes.of(Change::regression)) {
    if (pair.candidate == nullptr) continue;
    const std::vector<std::string>& all = pair.candidate->verdict.causes;
    std::vector<std::string> causes = all;
    std::erase_if(causes, [&](const std::string& cause) {
      return pair.baseline != nullptr && std::ranges::count(pair.baseline->verdict.causes, cause) > 0;
    });
    for (const std::string& cause : causes.empty() ? all : causes) by_cause[cause].push_back(pair.candidate);
  }
  std::vector<Defect> defects;
  for (const auto& [cause, cases] : by_cause) {
    for (Defect& defect : defects_among(results, results.stacks[1], cases)) {
      defect.waived = false;  // only the baseline's waivers count
      if (defect.cause == printable(cause)) defects.push_back(std::move(defect));
    }
  }
  put_in_order(defects);
  return defects;
}

std::vector<Section> sections_of(const Changes& changes) {
  std::vector<Section> sections{{"Regressions", changes.of(Change::regression)},
                                {"Could not be compared", changes.of(Change::unjudged)},
                                {"Waived regressions", changes.of(Change::waived_regression)},
                                {"Not compared", changes.of(Change::not_compared)},
                                {"Fixes", changes.of(Change::fix)},
                                {"Unchanged failures", changes.of(Change::unchanged_failure)}};
  std::erase_if(sections, [](const Section& section) { return section.cases.empty(); });
  // Long sections are cut, and a failure that was not compared must not be lost behind passes.
  for (Section& section : sections) std::ranges::stable_partition(section.cases, is_told);
  return sections;
}

bool is_told(const CaseChange& pair) {
  if (pair.candidate == nullptr) return false;
  return pair.change == Change::regression || pair.change == Change::unjudged ||
         (pair.change == Change::not_compared && is_failure(pair.candidate->verdict.outcome));
}

Listing checks_not_compared(const Changes& changes) {
  std::map<std::string, std::vector<std::string>> by_claim;
  for (const CaseChange& pair : changes.cases) {
    for (const std::string& claim : pair.left_out) by_claim[claim].push_back(pair.id);
  }
  Listing listing{"Checks that only one side made"};
  if (changes.older_baseline)
    listing.advice =
        "The baseline's results are from an older tunefork. Run its stack again to compare these too.";
  for (const auto& [claim, ids] : by_claim)
    listing.entries.push_back(
        {printable(fmt::format("{}, in {}.", claim, counted(ids.size(), "case"))), ids});
  return listing;
}

std::vector<Listing> listings_of(const Changes& changes, const StackResult& candidate) {
  std::vector<Listing> listings = listings_of(candidate);
  if (Listing checks = checks_not_compared(changes); !checks.entries.empty())
    listings.insert(listings.begin(), std::move(checks));
  return listings;
}

}  // namespace tunefork
