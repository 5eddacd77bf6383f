#include <fmt/ranges.h>

#include <pugixml.hpp>
#include <sstream>

#include "reports/gate_wording.h"
#include "reports/reports.h"
#include "reports/wording.h"

namespace tunefork {
namespace {

void set(pugi::xml_node node, const char* attribute, const std::string& value) {
  node.append_attribute(attribute) = printable(value).c_str();
}

pugi::xml_node add_test(pugi::xml_node suite, const StackResult& stack, const CaseResult& result) {
  pugi::xml_node test = suite.append_child("testcase");
  // The device is in the name that CI servers show, so that no list of green tests reads as a GPU result.
  const std::string devices = result.shared_gpu.empty() ? result.devices : "one shared GPU";
  set(test, "classname", devices == "none" ? stack.name : fmt::format("{} on {}", stack.name, devices));
  set(test, "name", result.id);
  set(test, "time", fmt::format("{:.3f}", result.seconds));
  return test;
}

std::string body_of(const Results& results, const StackResult& stack, const CaseResult& result) {
  return fmt::format("{}\n{}", whole_account_of(results, stack, result), result.verdict.traceback);
}

// What goes wrong, and then what was measured.
std::string message_of(const Results& results, const StackResult& stack, const CaseResult& result) {
  const std::vector<Defect> defects = defects_among(results, stack, {&result});
  const bool is_named = !defects.empty() && defects.front().cause != unexplained && !stack.rehearsal;
  return (is_named ? defects.front().headline + " " : "") + result.verdict.summary;
}

void add_outcome(pugi::xml_node test, const char* kind, const std::string& message, const std::string& body) {
  pugi::xml_node node = test.append_child(kind);
  set(node, "message", message);
  node.text() = printable(body).c_str();
}

void add_case(pugi::xml_node suite, const Results& results, const StackResult& stack,
              const CaseResult& result) {
  const Verdict& verdict = result.verdict;
  const pugi::xml_node test = add_test(suite, stack, result);
  const std::string body = body_of(results, stack, result);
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
                message_of(results, stack, result) + (verdict.remedy.empty() ? "" : " " + verdict.remedy),
                body);
  }
}

// Only a regression fails, so that a CI server's colour is the gate's.
void add_change(pugi::xml_node suite, const Results& results, const CaseChange& pair) {
  const StackResult& stack = results.stacks[1];
  const CaseResult absent{
      .id = pair.id, .verdict = {Outcome::unsupported, "There is no result."}, .devices = "none"};
  const CaseResult& result = pair.candidate == nullptr ? absent : *pair.candidate;
  const pugi::xml_node test = add_test(suite, stack, result);
  if (result.verdict.outcome == Outcome::pass) return;
  const char* kind = pair.change == Change::regression ? "failure"
                     : pair.change == Change::unjudged ? "error"
                                                       : "skipped";
  add_outcome(test, kind, fmt::format("{} ({})", message_of(results, stack, result), words_of(pair)),
              body_of(results, stack, result));
}

pugi::xml_node add_suite(pugi::xml_node root, const Results& results, const StackResult& stack) {
  pugi::xml_node suite = root.append_child("testsuite");
  set(suite, "name", stack.name);
  if (!results.started.empty()) set(suite, "timestamp", results.started.substr(0, results.started.find('Z')));
  pugi::xml_node properties = suite.append_child("properties");
  std::map<std::string, std::string> facts = stack.packages;
  facts["devices"] = devices_of(stack);
  for (const auto& [key, value] : facts) {
    const pugi::xml_node property = properties.append_child("property");
    set(property, "name", key);
    set(property, "value", value);
  }
  return suite;
}

// What keeps the run from passing must show as a test, or a CI server would show green.
void add_problem(pugi::xml_node suite, const StackResult& stack, const std::string& problem) {
  if (problem.empty()) return;
  add_outcome(add_test(suite, stack, {.id = "the run", .devices = "none"}),
              stack.state == StackState::not_imported ? "failure" : "error",
              problem.substr(0, problem.find('\n')), problem);
}

// What belongs to no single case.
void add_output(pugi::xml_node suite, std::string text, const std::vector<Listing>& listings) {
  for (const Listing& listing : listings) text += plain_text(listing);
  if (!text.empty()) suite.append_child("system-out").text() = printable(text).c_str();
}

std::string settings_text(const StackResult& stack) {
  std::string text;
  if (!stack.rehearsal) return text;
  for (const SettingGroup& group : settings_of(*stack.rehearsal))
    text += fmt::format("{}\n  {}\n", group.title, fmt::join(group.lines, "\n  "));
  return text;
}

void add_totals(pugi::xml_node node, std::map<std::string, std::string> kinds) {
  kinds.insert({{"tests", ".//testcase"}, {"failures", ".//failure"}, {"errors", ".//error"}});
  for (const auto& [attribute, query] : kinds)
    set(node, attribute.c_str(), std::to_string(node.select_nodes(query.c_str()).size()));
  set(node, "time", fmt::format("{:.3f}", pugi::xpath_query("sum(.//testcase/@time)").evaluate_number(node)));
}

}  // namespace

std::string to_junit(const Results& results) {
  pugi::xml_document document;
  const pugi::xml_node root = document.append_child("testsuites");
  set(root, "name", "tunefork");
  const StackResult none{.name = "tunefork"};
  if (results.gate) {
    const Changes changes = changes_of(results);
    const StackResult& candidate = results.stacks.size() == 2 ? results.stacks[1] : none;
    const pugi::xml_node suite = add_suite(root, results, candidate);
    add_problem(suite, candidate, changes.refusal + changes.doubt);
    for (const CaseChange& pair : changes.cases) add_change(suite, results, pair);
    add_output(suite, conclusion_of(changes) + "\n", listings_of(changes, candidate));
  } else if (results.stacks.empty()) {
    add_problem(add_suite(root, results, none), none, "no stack was tested");
  } else {
    for (const StackResult& stack : results.stacks) {
      const pugi::xml_node suite = add_suite(root, results, stack);
      add_problem(suite, stack,
                  stack.problem.empty() && !results.complete ? "the run is incomplete" : stack.problem);
      for (const CaseResult& result : stack.cases) add_case(suite, results, stack, result);
      add_output(suite, settings_text(stack), listings_of(stack));
    }
  }
  for (const pugi::xml_node suite : root.children()) add_totals(suite, {{"skipped", ".//skipped"}});
  add_totals(root, {});
  std::ostringstream text;
  document.save(text, " ");
  return std::move(text).str();
}

}  // namespace tunefork
