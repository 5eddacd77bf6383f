#include <nlohmann/json.hpp>
#include <set>

#include "base/enums.h"
#include "records/results.h"

namespace tunefork {

template <class Json>
static void to_json(Json& json, const Evidence& evidence) {
  json = {{"comparisons", evidence.comparisons},
          {"quantity", evidence.quantity},
          {"tensor", evidence.tensor},
          {"step", evidence.step},
          {"rank", evidence.rank},
          {"error", evidence.error},
          {"limit", evidence.tolerance}};
}

template <class Json>
static void from_json(const Json& json, Evidence& evidence) {
  evidence = {json.value("comparisons", std::int64_t{0}),
              json.value("quantity", ""),
              json.value("tensor", ""),
              json.value("step", 0),
              json.value("rank", 0),
              json.value("error", 0.0),
              json.value("limit", 0.0)};
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Machine, gpus, driver, cuda, nccl, topology, injected_fault,
                                                nodes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Shards, of, held, cases)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Waiver, cases, causes, reason)

namespace {

using Json = nlohmann::ordered_json;

Outcome outcome_named(const std::string& text) { return value_named<Outcome>(text, "an outcome"); }

template <class Number>
std::optional<Number> number_at(const Json& list, std::size_t index) {
  return list.at(index).is_null() ? std::optional<Number>() : list.at(index).get<Number>();
}

// Rows of numbers without names, since a run has tens of thousands of them.
Json written(const Plots& plots) {
  Json json{{"steps", Json::array()}, {"tensors", Json::array()}};
  for (const PlottedStep& step : plots.steps)
    json["steps"].push_back({step.logged_loss, step.expected_loss, step.rows, step.expected_rows});
  for (const PlottedTensor& tensor : plots.tensors)
    json["tensors"].push_back({tensor.name, tensor.error, tensor.tolerance});
  return json;
}

Plots read_plots(const Json& json) {
  Plots plots;
  for (const Json& step : json.value("steps", Json::array())) {
    plots.steps.push_back({number_at<double>(step, 0), number_at<double>(step, 1), number_at<int>(step, 2),
                           number_at<int>(step, 3)});
  }
  for (const Json& tensor : json.value("tensors", Json::array()))
    plots.tensors.push_back({tensor.at(0), tensor.at(1), tensor.at(2)});
  return plots;
}

Json written(const JudgedClaim& claim) {
  Json json{{"id", claim.id}, {"outcome", name(claim.outcome)}};
  if (!claim.summary.empty()) json["summary"] = claim.summary;
  if (!claim.causes.empty()) json["causes"] = claim.causes;
  if (claim.error > 0) json["error"] = claim.error;
  return json;
}

std::vector<JudgedClaim> read_claims(const Json& json) {
  std::vector<JudgedClaim> claims;
  for (const Json& claim : json) {
    claims.push_back({claim.at("id"), outcome_named(claim.at("outcome")), claim.value("summary", ""),
                      claim.value("causes", std::vector<std::string>{}), claim.value("error", 0.0)});
  }
  return claims;
}

Json written(const CaseResult& result) {
  const Verdict& verdict = result.verdict;
  Json json{{"id", result.id},           {"outcome", name(verdict.outcome)}, {"waived", result.waived},
            {"devices", result.devices}, {"seconds", result.seconds},        {"summary", verdict.summary},
            {"causes", verdict.causes},  {"requirement", result.requirement}};
  if (!verdict.notes.empty()) json["notes"] = verdict.notes;
  if (!verdict.passes_with.empty()) json["passes_with"] = verdict.passes_with;
  if (!verdict.remedy.empty()) json["remedy"] = verdict.remedy;
  if (!verdict.plugin.empty()) json["plugin"] = verdict.plugin;
  for (const JudgedClaim& claim : verdict.claims) json["claims"].push_back(written(claim));
  if (!verdict.traceback.empty()) json["traceback"] = verdict.traceback;
  if (!result.waiver.empty()) json["waiver"] = result.waiver;
  if (!result.log.empty()) json["log"] = result.log;
  if (!result.shared_gpu.empty()) json["shared_gpu"] = result.shared_gpu;
  if (verdict.evidence.comparisons > 0) json["evidence"] = verdict.evidence;
  if (!verdict.plots.steps.empty() || !verdict.plots.tensors.empty()) json["plots"] = written(verdict.plots);
  return json;
}

Json written(const std::optional<Rehearsal>& rehearsal) {
  if (!rehearsal) return nullptr;
  Json json{{"understood", rehearsal->understood}, {"settings", Json::array()}};
  for (const auto& [setting, value, standing, reason] : rehearsal->settings)
    json["settings"].push_back(
        {{"name", setting}, {"value", value}, {"standing", name(standing)}, {"reason", reason}});
  return json;
}

std::optional<Rehearsal> read_rehearsal(const Json& json) {
  if (json.is_null()) return std::nullopt;
  Rehearsal rehearsal{.understood = json.at("understood")};
  for (const Json& setting : json.at("settings"))
    rehearsal.settings.push_back({setting.at("name"), setting.at("value"),
                                  standing_named(setting.at("standing")), setting.at("reason")});
  return rehearsal;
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
                      .evidence = json.value("evidence", Evidence{}),
                      .plots = read_plots(json.value("plots", Json::object())),
                      .claims = read_claims(json.value("claims", Json::array())),
                      .remedy = json.value("remedy", ""),
                      .plugin = json.value("plugin", "")},
          .waived = json.at("waived"),
          .waiver = json.value("waiver", ""),
          .devices = json.at("devices"),
          .seconds = json.at("seconds"),
          .log = json.value("log", ""),
          .shared_gpu = json.value("shared_gpu", "")};
}

StackResult read_stack(const Json& json) {
  StackResult stack{.name = json.at("name"),
                    .argument = json.value("argument", ""),
                    .state = value_named<StackState>(json.value("state", "ready"), "a stack's state"),
                    .problem = json.value("problem", ""),
                    .packages = json.at("packages"),
                    .sources = json.value("sources", std::map<std::string, std::string>{}),
                    .notes = json.value("notes", std::vector<std::string>{}),
                    .devices = json.value("devices", "auto"),
                    .waivers = json.value("waivers", std::vector<Waiver>{}),
                    .machine = json.value("machine", Machine{}),
                    .rehearsal = read_rehearsal(json.value("rehearsal", Json())),
                    .setup = json.value("setup", ""),
                    .shards = json.value("shards", Shards{})};
  if (!json.at("cases").is_array()) throw BadInput("the cases of stack '" + stack.name + "' are not a list");
  std::set<std::string> ids;
  for (const Json& entry : json.at("cases")) {
    const std::string& id = stack.cases.emplace_back(read_case(entry)).id;
    if (!ids.insert(id).second) throw BadInput("stack '" + stack.name + "' has two results for " + id);
  }
  return stack;
}

std::string line(const Json& json) { return json.dump(-1, ' ', false, Json::error_handler_t::replace); }

}  // namespace

std::string to_json_text(const CaseResult& result) { return "\n" + line(written(result)); }

// One case a line, which keeps the file small and its diffs readable.
std::string to_json_text(const Results& results) {
  const auto opened = [&](const Json& object, const char* list) {
    std::string text = line(object);
    text.pop_back();
    return text + ",\n\"" + list + "\":[";
  };
  std::string text = opened({{"schema", results_schema},
                             {"tunefork", results.tunefork},
                             {"started", results.started},
                             {"seed", results.seed},
                             {"complete", results.complete},
                             {"gate", results.gate},
                             {"causes", results.causes},
                             {"requirements", results.requirements}},
                            "stacks");
  for (const StackResult& stack : results.stacks) {
    text += &stack == results.stacks.data() ? "\n" : ",\n";
    text += opened({{"name", stack.name},
                    {"argument", stack.argument},
                    {"state", name(stack.state)},
                    {"problem", stack.problem},
                    {"packages", stack.packages},
                    {"sources", stack.sources},
                    {"notes", stack.notes},
                    {"devices", stack.devices},
                    {"waivers", stack.waivers},
                    {"machine", stack.machine},
                    {"rehearsal", written(stack.rehearsal)},
                    {"setup", stack.setup},
                    {"shards", stack.shards}},
                   "cases");
    for (const CaseResult& result : stack.cases)
      text += (&result == stack.cases.data() ? "" : ",") + to_json_text(result);
    text += "]}";
  }
  return text + "]}\n";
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
                    .gate = json.value("gate", false),
                    .causes = json.value("causes", std::map<std::string, std::string>{}),
                    .requirements = json.value("requirements", std::map<std::string, std::string>{})};
    for (const Json& stack : json["stacks"]) results.stacks.push_back(read_stack(stack));
    return results;
  } catch (const Json::parse_error& error) {
    throw BadInput(std::string("the results are cut off or are not JSON: ") + error.what());
  } catch (const Json::exception& error) {
    throw BadInput(std::string("the results are malformed: ") + error.what());
  }
}

fs::path results_file(const fs::path& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored) ? path / "results.json" : path;
}

Results read_results(const fs::path& path) {
  const std::string text = read_text(results_file(path));
  try {
    return parse_results(text);
  } catch (const BadInput& error) {
    throw BadInput(results_file(path).string() + ": " + error.what());
  }
}

}  // namespace tunefork
