#include <fmt/format.h>

#include "reports/reports.h"
#include "reports/wording.h"

namespace tunefork {
namespace {

constexpr std::size_t cases_a_group = 5;  // the page has them all

std::string escaped(const std::string& text) {
  std::string safe;
  for (const char c : printable(text)) {
    if (std::string_view("\\`*_[]<>|&#~!$").find(c) != std::string_view::npos) safe += '\\';
    safe += c == '\n' ? ' ' : c;
  }
  return safe;
}

}  // namespace

std::string to_markdown(const Results& results) {
  std::string text = fmt::format("# tunefork: {}\n", conclusion_of(results));
  for (const StackResult& stack : results.stacks) {
    text += fmt::format("\n## {}\n\n", escaped(stack.name));
    for (const std::string& warning : warnings_of(stack))
      text += fmt::format("> **{}**\n\n", escaped(warning));
    if (!stack.packages.empty()) text += escaped(versions_of(stack)) + "\n\n";
    text += fmt::format("**{}.** {}\n", tally_of(stack), escaped(devices_of(stack)));
    for (const Group& group : groups_of(results, stack)) {
      text += fmt::format("\n### {}\n\n", escaped(group.title));
      for (std::size_t i = 0; i < std::min(group.cases.size(), cases_a_group); ++i) {
        const CaseResult& result = *group.cases[i];
        const std::string& cure = result.verdict.passes_with;
        text += fmt::format("- {} {} on {}: {}{}\n", label_of(result), escaped(result.id),
                            escaped(result.devices), escaped(result.verdict.summary),
                            cure.empty() ? "" : " Passes with: " + escaped(cure));
      }
      if (group.cases.size() > cases_a_group)
        text += fmt::format("- and {} more\n", group.cases.size() - cases_a_group);
    }
  }
  return text;
}

}  // namespace tunefork
