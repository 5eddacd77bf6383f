#include <fmt/ranges.h>

#include <pugixml.hpp>
#include <sstream>

#include "reports/reports.h"
#include "reports/wording.h"

namespace tunefork {
namespace {

void set(pugi::xml_node node, const char* attribute, const std::string& value) {
  node.append_attribute(attribute) = printable(value).c_str();
}

pugi::xml_node add_test(pugi::xml_node suite, const std::string& group, const std::string& name,
                        double seconds) {
  pugi::xml_node test = suite.append_child("testcase");
  set(test, "classname", group);
  set(test, "name", name);
  set(test, "time", fmt::format("{:.3f}", seconds));
  return test;
}

void add_outcome(pugi::xml_node test, const char* kind, const std::string& message, const std::string& body) {
  pugi::xml_node node = test.append_child(kind);
  set(node, "message", message);
  node.text() = printable(body).c_str();
}

void add_case(pugi::xml_node suite, const Results& results, const StackResult& stack,
              const CaseResult& result) {
  const Verdict& verdict = result.verdict;
  // The device is in the name that CI servers show, so that no list of green tests reads as a GPU result.
  const pugi::xml_node test =
      add_test(suite, fmt::format("{} on {}", stack.name, result.devices), result.id, result.seconds);
  const std::string body =
      fmt::format("{}\n{}", fmt::join(account_of(results, stack, result), "\n"), verdict.traceback);
  if (result.waived) {
    add_outcome(test, "skipped",
                fmt::format("Waived {} ({}): {}", name(verdict.outcome), fmt::join(verdict.causes, ", "),
                            verdict.summary),
                body);
  } else if (verdict.outcome != Outcome::pass) {
    add_outcome(test,
                is_failure(verdict.outcome)         ? "failure"
                : verdict.outcome == Outcome::error ? "error"
                                                    : "skipped",
                verdict.summary, body);
  }
}

void add_stack(pugi::xml_node root, const Results& results, const StackResult& stack) {
  pugi::xml_node suite = root.append_child("testsuite");
  set(suite, "name", stack.name);
  pugi::xml_node properties = suite.append_child("properties");
  std::map<std::string, std::string> facts = stack.packages;
  facts["devices"] = devices_of(stack);
  for (const auto& [key, value] : facts) {
    const pugi::xml_node property = properties.append_child("property");
    set(property, "name", key);
    set(property, "value", value);
  }
  // What keeps the run from passing must show as a test, or a CI server would show green.
  if (!stack.problem.empty() || !results.complete) {
    const std::string problem = stack.problem.empty() ? "the run is incomplete" : stack.problem;
    add_outcome(add_test(suite, stack.name, "the run", 0),
                stack.state == StackState::not_imported ? "failure" : "error",
                problem.substr(0, problem.find('\n')), problem);
  }
  double seconds = 0;
  for (const CaseResult& result : stack.cases) {
    add_case(suite, results, stack, result);
    seconds += result.seconds;
  }
  for (const auto& [attribute, query] : std::map<std::string, const char*>{{"tests", "testcase"},
                                                                           {"failures", "testcase/failure"},
                                                                           {"errors", "testcase/error"},
                                                                           {"skipped", "testcase/skipped"}}) {
    set(suite, attribute.c_str(), std::to_string(suite.select_nodes(query).size()));
  }
  set(suite, "time", fmt::format("{:.3f}", seconds));
}

}  // namespace

std::string to_junit(const Results& results) {
  pugi::xml_document document;
  const pugi::xml_node root = document.append_child("testsuites");
  set(root, "name", "tunefork");
  for (const StackResult& stack : results.stacks) add_stack(root, results, stack);
  if (results.stacks.empty())
    add_stack(root, results, {.name = "tunefork", .problem = "no stack was tested"});
  std::ostringstream text;
  document.save(text, " ");
  return std::move(text).str();
}

}  // namespace tunefork
