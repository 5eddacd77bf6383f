#include "gate/gate.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>

#include "base/errors.h"
#include "suites/space/space.h"

namespace tunefork {
namespace {

bool names_results(const fs::path& path) {
  std::error_code ignored;
  if (fs::is_directory(path, ignored))
    return fs::exists(path / "results.json") && !fs::exists(path / "bin/python");
  if (path.extension() == ".json") return true;
  return fs::is_regular_file(path, ignored) && !path.filename().string().starts_with("python") &&
         RE2::PartialMatch(read_text(path), R"(^\s*\{\s*"schema")");
}

}  // namespace

GateSide parse_side(const std::string& argument) {
  if (!names_results(argument)) return {.request = parse_stack_argument(argument)};
  Results results = read_results(argument);
  if (results.gate && results.stacks.size() == 2) results.stacks.erase(results.stacks.begin());
  if (results.stacks.empty()) results.complete = false;
  if (results.stacks.size() > 1)
    throw BadInput(
        fmt::format("{} holds {} stacks, and a side of a gate is one", argument, results.stacks.size()));
  if (!results.complete) results.stacks.resize(1, {.name = argument});
  for (CaseResult& result : results.stacks[0].cases) result.log.clear();  // which lay beside those results
  return {.stored = std::move(results)};
}

std::vector<Case> cases_in(const StackResult& stack) {
  std::vector<Case> cases;
  std::ranges::copy_if(all_cases(), std::back_inserter(cases), [&](const Case& entry) {
    return std::ranges::count(stack.cases, entry.id, &CaseResult::id) > 0;
  });
  for (const CaseResult& result : stack.cases) {
    if (space::is_id_of_a_point(result.id) && std::ranges::count(cases, result.id, &Case::id) == 0)
      cases.push_back(select_cases(Profile::full, {result.id}).front());
  }
  return cases;
}

void keep_only(const std::vector<Case>& cases, StackResult& stack) {
  std::erase_if(stack.cases, [&](const CaseResult& result) {
    return std::ranges::count(cases, result.id, &Case::id) == 0;
  });
}

std::vector<Case> placed_like(const StackResult& other, std::vector<Case> cases) {
  for (Case& entry : cases) {
    const auto result = std::ranges::find(other.cases, entry.id, &CaseResult::id);
    if (result != other.cases.end() && result->devices == name(Devices::virtual_gpus))
      entry.job.devices = Devices::virtual_gpus;
  }
  return cases;
}

void waive_anew(const std::vector<Waiver>& waivers, StackResult& stack) {
  stack.waivers = waivers;
  for (CaseResult& result : stack.cases) {
    result.waived = false;
    result.waiver.clear();
    apply_waivers(waivers, result);
  }
}

}  // namespace tunefork
