#include <nlohmann/json.hpp>

#include "records/errors.h"
#include "records/results.h"

namespace tunefork {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Evidence, comparisons, quantity, tensor, step, rank, error,
                                                limit)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Machine, gpus, driver, cuda, nccl, topology, injected_fault,
                                                nodes)

namespace {

using Json = nlohmann::ordered_json;

constexpr std::array stack_states{"ready", "not-installed", "not-imported"};

Outcome outcome_named(const std::string& text) {
  for (int value = 0; value <= static_cast<int>(Outcome::error); ++value) {
    if (name(static_cast<Outcome>(value)) == text) return static_cast<Outcome>(value);
  }
  throw BadInput("'" + text + "' is not an outcome");
}

StackState state_named(const std::string& text) {
  const auto* found = std::ranges::find(stack_states, text);
  if (found == stack_states.end()) throw BadInput("'" + text + "' is not a stack's state");
  return static_cast<StackState>(found - stack_states.begin());
}

Json written(const CaseResult& result) {
  const Verdict& verdict = result.verdict;
  Json json{{"id", result.id},           {"outcome", name(verdict.outcome)}, {"waived", result.waived},
            {"devices", result.devices}, {"seconds", result.seconds},        {"summary", verdict.summary},
            {"causes", verdict.causes},  {"requirement", result.requirement}};
  if (!verdict.notes.empty()) json["notes"] = verdict.notes;
  if (!verdict.passes_with.empty()) json["passes_with"] = verdict.passes_with;
  if (!verdict.traceback.empty()) json["traceback"] = verdict.traceback;
  if (!result.waiver.empty()) json["waiver"] = result.waiver;
  if (!result.log.empty()) json["log"] = result.log;
  if (verdict.evidence.comparisons > 0) json["evidence"] = verdict.evidence;
  return json;
}

CaseResult read_case(const Json& json) {
  return {.id = json.at("id"),
          .requirement = json.value("requirement", ""),
          .verdict = {.outcome = outcome_named(json.at("outcome")),
                      .summary = json.at("summary"),
                      .causes = json.at("causes"),
                      .notes = json.value("notes", std::vector<std::string>{}),
                      .passes_with = json.value("passes_with", ""),
                      .traceback = json.value("traceback", ""),
                      .evidence = json.value("evidence", Evidence{})},
          .waived = json.at("waived"),
          .waiver = json.value("waiver", ""),
          .devices = json.at("devices"),
          .seconds = json.at("seconds"),
          .log = json.value("log", "")};
}

StackResult read_stack(const Json& json) {
  StackResult stack{.name = json.at("name"),
                    .argument = json.value("argument", ""),
                    .state = state_named(json.value("state", "ready")),
                    .problem = json.value("problem", ""),
                    .packages = json.at("packages"),
                    .machine = json.value("machine", Machine{})};
  if (!json.at("cases").is_array()) throw BadInput("the cases of stack '" + stack.name + "' are not a list");
  for (const Json& entry : json.at("cases")) stack.cases.push_back(read_case(entry));
  return stack;
}

}  // namespace

std::string to_json_text(const Results& results) {
  Json json{{"schema", results_schema}, {"tunefork", results.tunefork}, {"started", results.started},
            {"seed", results.seed},     {"complete", results.complete}, {"causes", results.causes},
            {"stacks", Json::array()}};
  for (const StackResult& stack : results.stacks) {
    Json cases = Json::array();
    for (const CaseResult& result : stack.cases) cases.push_back(written(result));
    json["stacks"].push_back({{"name", stack.name},
                              {"argument", stack.argument},
                              {"state", stack_states.at(static_cast<int>(stack.state))},
                              {"problem", stack.problem},
                              {"packages", stack.packages},
                              {"machine", stack.machine},
                              {"cases", std::move(cases)}});
  }
  return json.dump(1, ' ', false, Json::error_handler_t::replace) + "\n";
}

Results parse_results(std::string_view text) {
  try {
    const Json json = Json::parse(text);
    if (!json.is_object() || !json.contains("schema") || !json.contains("stacks") ||
        !json["stacks"].is_array()) {
      throw BadInput("these are not tunefork results: there is no 'schema' or no list of 'stacks'");
    }
    if (json["schema"] != results_schema) {
      throw BadInput("the results have schema " + json["schema"].dump() + ", and this release reads schema " +
                     std::to_string(results_schema));
    }
    Results results{.tunefork = json.value("tunefork", ""),
                    .started = json.value("started", ""),
                    .seed = json.value("seed", std::uint64_t{0}),
                    .complete = json.value("complete", true),
                    .causes = json.value("causes", std::map<std::string, std::string>{})};
    for (const Json& stack : json["stacks"]) results.stacks.push_back(read_stack(stack));
    return results;
  } catch (const Json::parse_error& error) {
    throw BadInput(std::string("the results are cut off or are not JSON: ") + error.what());
  } catch (const Json::exception& error) {
    throw BadInput(std::string("the results are malformed: ") + error.what());
  }
}

}  // namespace tunefork
