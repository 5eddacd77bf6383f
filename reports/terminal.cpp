#include <fmt/ranges.h>

#include "reports/reports.h"
#include "reports/wording.h"

namespace tunefork {

std::string to_terminal(const Results& results) {
  // Cases of one cause read alike, so a few stand for the rest.
  constexpr std::size_t told_in_full = 3;
  std::string text;
  for (const StackResult& stack : results.stacks) {
    text += fmt::format("\nStack {}\n", printable(stack.name));
    if (!stack.packages.empty()) text += versions_of(stack) + "\n";
    for (const std::string& warning : warnings_of(stack)) text += "\n" + warning + "\n";
    for (const Group& group : groups_of(results, stack)) {
      for (std::size_t i = 0; i < group.cases.size(); ++i) {
        const CaseResult& result = *group.cases[i];
        const bool in_full = i < (result.waived ? 1 : told_in_full);
        text += fmt::format("{}{:<5} {}{}\n", in_full ? "\n" : "", label_of(result), printable(result.id),
                            result.waived ? " (waived)" : "");
        if (in_full)
          text += fmt::format("      {}\n", fmt::join(account_of(results, stack, result), "\n      "));
      }
    }
    if (!stack.cases.empty()) text += fmt::format("\n{}.\n{}\n", tally_of(stack), devices_of(stack));
  }
  return text + "\n" + conclusion_of(results) + "\n";
}

}  // namespace tunefork
