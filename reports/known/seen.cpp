#include "reports/known/seen.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "records/waiver_coverage.h"
#include "reports/wording.h"

namespace tunefork {

using nlohmann::json;

// A line for each case, so that a change shows in a diff. Its cells are numbers of `states`, one a stack.
std::string to_seen_text(const Results& results) {
  json stacks = json::array();
  std::vector<json> states{nullptr};
  std::map<std::string, std::vector<std::ptrdiff_t>> cells;
  for (const StackResult& stack : results.stacks) {
    for (const CaseResult& result : stack.cases) {
      const Verdict& verdict = result.verdict;
      if (verdict.outcome != Outcome::pass && !is_failure(verdict.outcome)) continue;
      const json state{!is_wholly_judged(verdict), verdict.causes};
      if (std::ranges::count(states, state) == 0) states.push_back(state);
      cells.try_emplace(result.id, results.stacks.size()).first->second[stacks.size()] =
          std::ranges::find(states, state) - states.begin();
    }
    Versions versions = stack.packages;
    std::erase_if(versions,
                  [](const auto& entry) { return std::ranges::count(shown_packages, entry.first) == 0; });
    stacks.push_back(versions);
  }
  std::string lines;
  for (const auto& [id, own] : cells)
    lines += (lines.empty() ? "\n" : ",\n") + json(id).dump() + ":" + json(own).dump();
  return "{\"stacks\":" + stacks.dump() + ",\n\"states\":" + json(states).dump() + ",\n\"cases\":{" + lines +
         "}}\n";
}

std::vector<SeenStack> parse_seen(const std::string& text) {
  const json stored = json::parse(text);
  std::vector<SeenStack> stacks;
  for (const json& versions : stored.at("stacks")) stacks.push_back({versions});
  for (const auto& [id, cells] : stored.at("cases").items()) {
    for (std::size_t index = 0; index < stacks.size(); ++index) {
      const json& state = stored.at("states").at(cells.at(index).get<std::size_t>());
      if (!state.is_null()) (state.at(0) ? stacks[index].crashes : stacks[index].finished)[id] = state.at(1);
    }
  }
  return stacks;
}

}  // namespace tunefork
