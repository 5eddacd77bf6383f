#include "reports/reports.h"

#include <algorithm>

#include "records/errors.h"
#include "reports/safe_text.h"

namespace tunefork {
namespace {

bool continues(const StackResult& part, const StackResult& stack) {
  const auto shared = [&](const CaseResult& result) {
    return std::ranges::count(stack.cases, result.id, &CaseResult::id) > 0;
  };
  const auto is_whole = [](const StackResult& any) {
    return any.state == StackState::ready && any.problem.empty();
  };
  return part.name == stack.name && part.packages == stack.packages && part.sources == stack.sources &&
         part.devices == stack.devices && part.machine == stack.machine && is_whole(part) &&
         is_whole(stack) && std::ranges::none_of(part.cases, shared);
}

}  // namespace

void write_reports(const Results& results, const fs::path& folder) {
  const Results published = redacted(results);
  write_file(folder / "results.json", to_json_text(published));
  write_file(folder / "junit.xml", to_junit(published));
  write_file(folder / "report.html", to_html(published));
  write_file(folder / "summary.md", to_markdown(published));
  write_file(folder / "badge.json", to_badge(published));
}

Results merge(const std::vector<Results>& parts) {
  if (parts.size() == 1 && parts[0].gate) return parts[0];
  Results merged{.tunefork = parts.at(0).tunefork, .started = parts[0].started, .seed = parts[0].seed};
  for (const Results& part : parts) {
    if (part.seed != merged.seed) throw BadInput("results of different seeds cannot be merged");
    merged.started = std::min(merged.started, part.started);
    merged.complete = merged.complete && part.complete;
    merged.causes.insert(part.causes.begin(), part.causes.end());
    for (const StackResult& stack : part.stacks) {
      const auto same = std::ranges::find_if(
          merged.stacks, [&](const StackResult& known) { return continues(stack, known); });
      if (same != merged.stacks.end()) {
        same->cases.insert(same->cases.end(), stack.cases.begin(), stack.cases.end());
        continue;
      }
      // CI servers drop tests whose names repeat.
      std::string name = stack.name;
      for (int n = 2; std::ranges::count(merged.stacks, name, &StackResult::name) > 0; ++n)
        name = stack.name + " #" + std::to_string(n);
      merged.stacks.emplace_back(stack).name = name;
    }
  }
  return merged;
}

}  // namespace tunefork
