#include "reports/reports.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/errors.h"
#include "reports/safe_text.h"

namespace tunefork {
namespace {

bool continues(const StackResult& part, const StackResult& stack) {
  std::set<std::string_view> ids;
  for (const CaseResult& result : stack.cases) ids.insert(result.id);
  const auto shared = [&](const CaseResult& result) { return ids.contains(result.id); };
  const auto is_sound = [](const StackResult& any) {
    return any.state == StackState::ready && any.problem.empty();
  };
  const bool same_split = part.shards.of == stack.shards.of && part.shards.cases == stack.shards.cases;
  return part.name == stack.name && part.packages == stack.packages && part.sources == stack.sources &&
         part.devices == stack.devices && same_split &&
         (part.shards.of > 1 || part.machine == stack.machine) && is_sound(part) && is_sound(stack) &&
         std::ranges::none_of(part.cases, shared);
}

void join(const StackResult& part, StackResult& stack) {
  stack.cases.insert(stack.cases.end(), part.cases.begin(), part.cases.end());
  stack.shards.held.insert(part.shards.held.begin(), part.shards.held.end());
  if (part.setup != stack.setup) stack.setup.clear();
  if (stack.machine == Machine{}) stack.machine = part.machine;
  if (part.machine == stack.machine || part.machine == Machine{}) return;
  stack.notes.push_back(fmt::format("Shard {} ran on another kind of machine, with GPUs {}.",
                                    fmt::join(part.shards.held, ", "), part.machine.gpus));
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
    if (part.seed != merged.seed)
      throw BadInput(
          fmt::format("results of seed {} and of seed {} cannot be merged; report them apart, or run both "
                      "with one --seed",
                      merged.seed, part.seed));
    merged.started = std::min(merged.started, part.started);
    merged.complete = merged.complete && part.complete;
    merged.causes.insert(part.causes.begin(), part.causes.end());
    merged.requirements.insert(part.requirements.begin(), part.requirements.end());
    for (const StackResult& stack : part.stacks) {
      const auto same = std::ranges::find_if(
          merged.stacks, [&](const StackResult& known) { return continues(stack, known); });
      if (same != merged.stacks.end()) {
        join(stack, *same);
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
