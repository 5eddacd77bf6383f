#include <fmt/format.h>

#include <inja/inja.hpp>

#include "records/places.h"
#include "reports/reports.h"
#include "reports/wording.h"

namespace tunefork {
namespace {

using nlohmann::json;

json view_of(const Results& results, const StackResult& stack, const CaseResult& result) {
  const Evidence& evidence = result.verdict.evidence;
  std::vector<std::string> lines = account_of(results, stack, result);
  if (!evidence.tensor.empty()) {
    lines.push_back(printable(
        fmt::format("Worst of {} comparisons: {} of {} in step {} on rank {}, error {:.2g}, limit {:.2g}.",
                    evidence.comparisons, evidence.quantity, evidence.tensor, evidence.step, evidence.rank,
                    evidence.error, evidence.limit)));
  }
  return {{"id", printable(result.id)},
          {"label", label_of(result)},
          {"outcome", name(result.verdict.outcome)},
          {"waived", result.waived},
          {"devices", printable(result.devices)},
          {"lines", lines},
          {"traceback", printable(result.verdict.traceback)}};
}

json view_of(const Results& results, const StackResult& stack) {
  json groups = json::array();
  for (const Group& group : groups_of(results, stack)) {
    json cases = json::array();
    for (const CaseResult* result : group.cases) cases.push_back(view_of(results, stack, *result));
    groups.push_back({{"title", group.title}, {"cases", cases}, {"open", !group.cases.front()->waived}});
  }
  for (const Outcome outcome : {Outcome::unsupported, Outcome::pass}) {
    json cases = json::array();
    for (const CaseResult& result : stack.cases) {
      if (result.verdict.outcome == outcome) cases.push_back(view_of(results, stack, result));
    }
    if (!cases.empty())
      groups.push_back({{"title", outcome == Outcome::pass ? "Passed" : "Unsupported, and so not tested"},
                        {"cases", cases},
                        {"open", false}});
  }
  return {{"name", printable(stack.name)}, {"versions", versions_of(stack)}, {"tally", tally_of(stack)},
          {"devices", devices_of(stack)},  {"warnings", warnings_of(stack)}, {"groups", groups}};
}

}  // namespace

std::string to_html(const Results& results) {
  json stacks = json::array();
  for (const StackResult& stack : results.stacks) stacks.push_back(view_of(results, stack));
  inja::Environment environment;
  environment.set_html_autoescape(true);
  environment.set_trim_blocks(true);
  environment.set_lstrip_blocks(true);
  environment.include_template("page.css", environment.parse(read_file(resource("reports/page.css"))));
  return environment.render(read_file(resource("reports/page.html")),
                            {{"conclusion", conclusion_of(results)},
                             {"started", printable(results.started)},
                             {"version", printable(results.tunefork)},
                             {"stacks", stacks}});
}

}  // namespace tunefork
