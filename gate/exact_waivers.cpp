#include "gate/exact_waivers.h"

#include <algorithm>
#include <span>

#include "judge/causes/causes.h"
#include "records/waiver.h"
#include "records/waiver_coverage.h"
#include "suites/case.h"

namespace tunefork {
namespace {

using Ids = std::set<std::string>;

// The cases of which every stack that ran them tells all that is wrong.
Ids settled_cases(std::span<const StackResult> stacks) {
  Ids settled;
  Ids open;
  for (const StackResult& stack : stacks) {
    for (const CaseResult& result : stack.cases) {
      if (has_run(result.verdict.outcome))
        (rules_out_other_causes(result) ? settled : open).insert(result.id);
    }
  }
  std::erase_if(settled, [&](const std::string& id) { return open.contains(id); });
  return settled;
}

Ids left_of(const std::string& entry, const Ids& settled, std::span<const StackResult> stacks) {
  if (!is_glob(entry)) return settled.contains(entry) ? Ids{} : Ids{entry};
  if (std::ranges::none_of(settled, [&](const std::string& id) { return glob_matches(entry, id); }))
    return {entry};
  Ids left;
  const auto consider = [&](const std::string& id) {
    if (glob_matches(entry, id) && !settled.contains(id)) left.insert(id);
  };
  for (const Case& known : all_cases()) consider(known.id);
  for (const StackResult& stack : stacks) {
    for (const CaseResult& result : stack.cases) consider(result.id);
  }
  return left;
}

std::string reason_for(const std::string& id, const std::string& cause, const std::vector<Waiver>& earlier,
                       const StackResult& stack) {
  for (const std::vector<Waiver>* waivers : {&earlier, &stack.waivers}) {
    if (const Waiver* waiver = waiver_for(*waivers, id, cause)) return waiver->reason;
  }
  std::string words(title_of(find_cause(cause).value()));
  if (!words.starts_with("peft")) words[0] = static_cast<char>(std::toupper(words[0]));
  return words + ".";
}

}  // namespace

ExactWaivers exact_waivers(const Results& results, const std::vector<Waiver>& earlier) {
  const auto stacks = std::span(results.stacks).subspan(results.gate && !results.stacks.empty() ? 1 : 0);
  ExactWaivers exact;
  std::map<std::pair<std::string, std::string>, std::string> reasons;  // by cause and entry
  for (const StackResult& stack : stacks) {
    for (const CaseResult& result : stack.cases) {
      const Verdict& verdict = result.verdict;
      if (!is_failure(verdict.outcome)) continue;
      if (!is_waivable(verdict) || is_glob(result.id) ||
          !std::ranges::all_of(verdict.causes,
                               [](const std::string& id) { return find_cause(id).has_value(); })) {
        exact.not_waivable.insert(result.id);
        continue;
      }
      exact.failures.insert(result.id);
      for (const std::string& cause : verdict.causes)
        reasons.try_emplace({cause, result.id}, reason_for(result.id, cause, earlier, stack));
    }
  }

  Ids settled = settled_cases(stacks);
  std::ranges::set_difference(exact.failures, exact.not_waivable, std::inserter(settled, settled.end()));
  for (const Waiver& waiver : earlier) {
    for (const std::string& entry : waiver.cases) {
      for (const std::string& left : left_of(entry, settled, stacks)) {
        exact.kept.insert(left);
        for (const std::string& cause : waiver.causes) reasons.try_emplace({cause, left}, waiver.reason);
      }
    }
  }

  std::map<std::pair<std::string, std::string>, std::vector<std::string>> entries;  // by cause and reason
  for (const auto& [key, reason] : reasons) entries[{key.first, reason}].push_back(key.second);
  for (const auto& [key, cases] : entries) exact.waivers.push_back({cases, {key.first}, key.second});
  return exact;
}

}  // namespace tunefork
