#include <fmt/format.h>

#include <unordered_map>

#include "records/waiver_coverage.h"
#include "reports/page/views.h"
#include "reports/traits.h"
#include "reports/wording.h"

namespace tunefork {
namespace {

using nlohmann::json;

// Beyond this many results, only those that did not pass keep their plots and checks.
constexpr std::size_t plotted_results = 5000;

// Numbers each distinct text. Across stacks, most sentences, tracebacks and tensor names repeat.
class Texts {
 public:
  std::size_t number(const std::string& text) {
    const auto [entry, is_new] = numbers_.try_emplace(text, list.size());
    if (is_new) list.push_back(printable(text));
    return entry->second;
  }

  std::vector<std::string> list;

 private:
  std::unordered_map<std::string, std::size_t> numbers_;
};

json details_of(const Results& results, const StackResult& stack, const CaseResult& result, bool plotted,
                Texts& texts) {
  const Verdict& verdict = result.verdict;
  json details{{"lines", json::array()}};
  for (const std::string& line : account_of(results, stack, result, false))
    details["lines"].push_back(texts.number(line));
  if (!verdict.traceback.empty()) details["traceback"] = texts.number(verdict.traceback);
  if (!plotted && verdict.outcome == Outcome::pass) return details;
  json checks = json::array();
  for (const JudgedClaim& claim : verdict.claims)
    checks.push_back({printable(claim.id), name(claim.outcome), printable(claim.summary)});
  // As one text, since most cases have the same list.
  if (!checks.empty()) details["checks"] = texts.number(checks.dump());
  for (const PlottedStep& step : verdict.plots.steps)
    details["steps"].push_back({step.logged_loss, step.expected_loss, step.rows, step.expected_rows});
  for (const PlottedTensor& tensor : verdict.plots.tensors)
    details["tensors"].push_back({texts.number(tensor.name), tensor.error, tensor.tolerance});
  if (const Evidence& evidence = verdict.evidence; !evidence.quantity.empty()) {
    const std::string when = evidence.step > 0 ? fmt::format(" in step {}", evidence.step) : "";
    details["compared"] =
        texts.number(fmt::format("{}{} on rank {}", evidence.quantity, when, evidence.rank));
  }
  return details;
}

// Each case's model type, method, strategy and trainer as numbers of `words`, and what stands in for a word.
json traits_of_cases(const std::vector<std::string>& ids) {
  Texts words;
  std::map<std::string, std::string> types;
  json cases = json::array();
  json plainer = json::object();
  for (const std::string& id : ids) {
    JobTraits own = traits_of(id);
    if (!types.contains(own.model)) types[own.model] = model_type_of(own.model);
    own.model = types.at(own.model);
    json numbers = json::array();
    for (const auto trait :
         {&JobTraits::model, &JobTraits::method, &JobTraits::strategy, &JobTraits::trainer}) {
      numbers.push_back(words.number(own.*trait));
      plainer[own.*trait] = plainer_than(trait, own.*trait);
    }
    cases.push_back(numbers);
  }
  return {{"words", words.list}, {"cases", cases}, {"plainer", plainer}};
}

}  // namespace

std::map<std::string, json> data_of(const Results& results) {
  Texts ids;
  json titles = json::object();
  for (const auto& [id, title] : results.requirements) titles[printable(id)] = printable(title);
  json requirements = json::array();
  std::size_t count = 0;
  for (const StackResult& stack : results.stacks) {
    count += stack.cases.size();
    for (const CaseResult& result : stack.cases) {
      if (ids.number(result.id) < requirements.size()) continue;
      requirements.push_back(printable(result.requirement.empty() ? result.id.substr(0, result.id.find('/'))
                                                                  : result.requirement));
    }
  }

  std::map<std::string, json> data;
  const auto [axis, labels] = labels_of(results);
  Texts texts;
  json stacks = json::array();
  json states = json::array();  // the distinct combinations of outcome, waiver, devices and causes
  std::map<json, std::size_t> state_numbers;
  for (std::size_t index = 0; index < results.stacks.size(); ++index) {
    const StackResult& stack = results.stacks[index];
    std::vector<int> cells(ids.list.size(), -1);
    json details(ids.list.size(), nullptr);
    for (const CaseResult& result : stack.cases) {
      const json state{{"outcome", name(result.verdict.outcome)},
                       {"waived", result.waived},
                       {"devices", result.devices},
                       {"wholly_judged", is_wholly_judged(result.verdict)},
                       {"causes", result.verdict.causes}};
      const auto [entry, is_new] = state_numbers.try_emplace(state, states.size());
      if (is_new) states.push_back(state);
      cells[ids.number(result.id)] = static_cast<int>(entry->second);
      details[ids.number(result.id)] = details_of(results, stack, result, count <= plotted_results, texts);
    }
    json packages = stack.packages;
    for (const auto& [package, source] : stack.sources)
      packages[package] = packages.value(package, "") + " (" + source + ")";
    stacks.push_back({{"label", labels[index]},
                      {"options", printable(options_of(results, stack))},
                      {"packages", packages},
                      {"cells", cells}});
    data[fmt::format("stack-{}", index)] = std::move(details);
  }
  data["traits"] = traits_of_cases(ids.list);
  data["texts"] = texts.list;
  data["index"] = {{"order", oldest_first(results)},
                   {"axis", axis},
                   {"ids", ids.list},
                   {"requirements", requirements},
                   {"titles", titles},
                   {"states", states},
                   {"stacks", stacks}};
  return data;
}

}  // namespace tunefork
