#include <fmt/ranges.h>
#include <re2/re2.h>

#include "reports/defects.h"
#include "reports/gate_wording.h"
#include "reports/reports.h"
#include "reports/wording.h"

namespace tunefork {
namespace {

// Cases of one cause read alike, so a few stand for the rest.
constexpr std::size_t told_in_full = 3;

// Cases that only one side has can be thousands, and all read alike.
constexpr std::size_t passes_not_compared = 20;

std::string defects_text(const Results& results, const StackResult& stack,
                         const std::vector<Defect>& defects) {
  std::string text;
  std::string waived;
  int number = 0;
  for (const Defect& defect : defects) {
    if (defect.waived) {
      waived += fmt::format("  {} ({})\n", defect.headline, defect.cause);
      continue;
    }
    text += fmt::format("\n{}. {}", ++number, plain_text(defect, "   "));
    if (!stack.rehearsal)
      text +=
          fmt::format("   Reproduce: {}\n", printable(command_for(results, stack, *defect.cases.front())));
  }
  return waived.empty() ? text : text + "\nKnown, and waived\n" + waived;
}

std::string section_text(const Results& results, const Section& section) {
  std::string text = fmt::format("\n{} ({})\n", section.title, section.cases.size());
  std::map<std::string, std::size_t> told;
  std::size_t untold = 0;
  for (const CaseChange& pair : section.cases) {
    if (pair.change == Change::not_compared && !is_told(pair) && ++untold > passes_not_compared) continue;
    text += fmt::format("  {}: {}\n", printable(pair.id), words_of(pair));
    if (!is_told(pair) || told[fmt::format("{}", pair.candidate->verdict.causes)]++ >= told_in_full) continue;
    text += fmt::format("      {}\n",
                        fmt::join(account_of(results, results.stacks[1], *pair.candidate), "\n      "));
  }
  if (untold > passes_not_compared) text += fmt::format("  and {} more\n", untold - passes_not_compared);
  return text;
}

std::string gate_text(const Results& results) {
  const Changes changes = changes_of(results);
  std::string text = likeness_of(changes);
  if (!text.empty()) text += "\n";
  if (changes.refusal.empty()) {
    text += fmt::format("\n{} {}\n", decision_of(changes), moved_pins(changes));
    text += defects_text(results, results.stacks[1], new_defects(results, changes));
  }
  for (const StackResult& stack : results.stacks) {
    text += fmt::format("\n{} {}\n", &stack == results.stacks.data() ? "Baseline" : "Candidate",
                        printable(stack.name));
    if (!stack.cases.empty()) text += fmt::format("{}\n{}.\n", versions_of(stack), tally_of(stack));
    for (const std::string& line : stack.notes) text += printable(line) + "\n";
    for (const std::string& warning : warnings_of(stack)) text += warning + "\n";
  }
  if (!changes.refusal.empty()) return text;
  text += fmt::format("{}\n\nPackages that differ ({})\n", devices_of(results.stacks[1]),
                      changes.packages.size());
  for (const PackageChange& package : changes.packages) text += "  " + words_of(package) + "\n";
  for (const Listing& listing : listings_of(changes, results.stacks[1])) text += "\n" + plain_text(listing);
  for (const Section& section : sections_of(changes)) text += section_text(results, section);
  return text;
}

std::string wrapped(std::string line) {
  RE2::GlobalReplace(&line, R"((.{90,}?) )", "\\1\n    ");
  return "  " + line + "\n";
}

std::string rehearsal_text(const Rehearsal& rehearsal) {
  std::string text = rehearsal.understood.empty() ? "\n" : "\nUnderstood\n";
  for (const std::string& line : rehearsal.understood) text += wrapped(printable(line));
  for (const SettingGroup& group : settings_of(rehearsal)) {
    text += group.title + "\n";
    for (const std::string& line : group.lines) text += wrapped(line);
  }
  return text;
}

std::string run_text(const Results& results) {
  std::string text;
  for (const StackResult& stack : results.stacks) {
    text += fmt::format("\nStack {}\n", printable(stack.name));
    if (!stack.packages.empty()) text += versions_of(stack) + "\n";
    for (const std::string& line : stack.notes) text += printable(line) + "\n";
    for (const std::string& warning : warnings_of(stack)) text += "\n" + warning + "\n";
    // An audit's own cases say it better, with the line and the fix.
    if (!stack.cases.empty() && !stack.cases.front().id.starts_with("audit/"))
      text += defects_text(results, stack, defects_of(results, stack));
    for (const Group& group : groups_of(stack)) {
      for (std::size_t i = 0; i < group.cases.size(); ++i) {
        const CaseResult& result = *group.cases[i];
        const bool in_full = stack.rehearsal || i == 0;
        text += fmt::format("{}{:<5} {}{}\n", in_full ? "\n" : "", label_of(result), printable(result.id),
                            result.waived ? " (waived)" : "");
        if (in_full)
          text += fmt::format("      {}\n", fmt::join(account_of(results, stack, result), "\n      "));
      }
    }
    if (stack.rehearsal) text += rehearsal_text(*stack.rehearsal);
    for (const Listing& listing : listings_of(stack)) text += "\n" + plain_text(listing);
    if (!stack.cases.empty()) text += fmt::format("\n{}.\n{}\n", tally_of(stack), devices_of(stack));
  }
  return text;
}

}  // namespace

std::string to_terminal(const Results& results) {
  return without_secrets((results.gate ? gate_text(results) : run_text(results)) + "\n" +
                         conclusion_of(results) + "\n");
}

}  // namespace tunefork
