#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "records/changes.h"
#include "reports/listings.h"
#include "reports/reports.h"

namespace tunefork {

std::string to_badge(const Results& results) {
  Results last{.complete = results.complete, .gate = results.gate};
  const bool all = results.gate || results.stacks.empty();
  last.stacks.assign(all ? results.stacks.begin() : results.stacks.end() - 1, results.stacks.end());
  const int status = exit_status(last);
  std::string message = "could not judge";
  std::string colour = "lightgrey";
  if (status != 125) {
    const std::vector<CaseResult>& cases = last.stacks.back().cases;
    const auto passed = std::ranges::count(cases, Outcome::pass,
                                           [](const CaseResult& result) { return result.verdict.outcome; });
    const auto ran = std::ranges::count_if(
        cases, [](const CaseResult& result) { return has_run(result.verdict.outcome); });
    message = fmt::format("{} of {} pass", passed, ran);
    const std::size_t skipped = count_not_run(last.stacks.back());
    bool whole = passed == ran;
    if (last.gate) {
      const Changes changes = changes_of(last);
      message = status == 0 ? "no regression"
                            : fmt::format("regressions: {}", changes.of(Change::regression).size());
      if (changes.likeness != Likeness::different) message += ", same packages";
      whole = changes.likeness == Likeness::different && changes.of(Change::not_compared).empty() &&
              changes.of(Change::waived_regression).empty();
    }
    if (std::ranges::count(cases, "cuda", &CaseResult::devices) == 0) message += ", no GPU";
    if (skipped > 0) message += fmt::format(", {} not run", skipped);
    colour = status == 1 ? "red" : whole && skipped == 0 ? "green" : "yellow";
  }
  return nlohmann::ordered_json{
             {"schemaVersion", 1}, {"label", "tunefork"}, {"message", message}, {"color", colour}}
             .dump() +
         "\n";
}

}  // namespace tunefork
