#include "records/waiver.h"

#include <algorithm>

namespace tunefork {

bool glob_matches(std::string_view glob, std::string_view id) {
  // reached[i]: the glob so far matches the first i characters. Backtracking would be exponential.
  std::vector<bool> reached(id.size() + 1);
  reached[0] = true;
  while (!glob.empty()) {
    const bool crosses = glob.starts_with("**");
    if (glob.front() == '*') {
      for (std::size_t i = 0; i < id.size(); ++i) {
        if (reached[i] && (crosses || id[i] != '/')) reached[i + 1] = true;
      }
    } else {
      for (std::size_t i = id.size(); i > 0; --i) reached[i] = reached[i - 1] && id[i - 1] == glob.front();
      reached[0] = false;
    }
    glob.remove_prefix(crosses ? 2 : 1);
  }
  return reached.back();
}

void apply_waivers(const std::vector<Waiver>& waivers, CaseResult& result) {
  if (!is_failure(result.verdict.outcome) || result.verdict.causes.empty()) return;
  std::string reasons;
  for (const std::string& cause : result.verdict.causes) {
    const auto waiver = std::ranges::find_if(waivers, [&](const Waiver& candidate) {
      return std::ranges::count(candidate.causes, cause) > 0 &&
             std::ranges::any_of(candidate.cases,
                                 [&](const auto& glob) { return glob_matches(glob, result.id); });
    });
    if (cause == unexplained || waiver == waivers.end()) return;
    if (reasons.find(waiver->reason) == std::string::npos)
      reasons += (reasons.empty() ? "" : " ") + waiver->reason;
  }
  result.waived = true;
  result.waiver = reasons;
}

}  // namespace tunefork
