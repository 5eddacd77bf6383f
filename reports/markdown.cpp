#include <fmt/ranges.h>

#include <algorithm>

#include "reports/gate_wording.h"
#include "reports/reports.h"
#include "reports/wording.h"

namespace tunefork {
namespace {

// GitHub refuses a comment of more than 65,536 characters. The page has everything.
constexpr std::size_t longest = 60'000;
constexpr std::size_t longest_text = 600;
constexpr std::size_t cases_a_group = 5;
constexpr std::size_t cases_a_section = 40;

std::string escaped(const std::string& text) {
  std::string safe;
  for (const char c : printable(text.size() > longest_text ? text.substr(0, longest_text) + "..." : text)) {
    if (std::string_view("\\`*_[]<>|&#~!$").find(c) != std::string_view::npos) safe += '\\';
    safe += c == '\n' ? ' ' : c;
    if (c == '@') safe += "&#8203;";  // or the comment would notify whoever has that name
  }
  return safe;
}

// As code, which can be copied, unless it is no ordinary id.
std::string id_text(const std::string& id) {
  const bool ordinary =
      id.size() < longest_text && id == printable(id) && id.find_first_of("`\n<") == std::string::npos;
  return ordinary ? "`" + id + "`" : escaped(id);
}

std::string sentence_of(const CaseResult& result) {
  const std::string& cure = result.verdict.passes_with;
  return escaped(result.verdict.summary) + (cure.empty() ? "" : " Passes with: " + escaped(cure));
}

std::string more(std::size_t count, std::size_t shown) {
  return count > shown ? fmt::format("- and {} more\n", count - shown) : "";
}

std::string checks_markdown(const Verdict& verdict) {
  const std::vector<std::string> lines = checks_of(verdict);
  return lines.empty() ? "" : fmt::format("  - {}\n", escaped(fmt::to_string(fmt::join(lines, " "))));
}

std::string listing_markdown(const Listing& listing, const char* heading) {
  std::string text = fmt::format("\n{} {}\n\n", heading, listing.title);
  for (std::size_t i = 0; i < std::min(listing.entries.size(), cases_a_section); ++i) {
    std::vector<std::string> ids = listing.entries[i].ids;
    std::ranges::transform(ids, ids.begin(), id_text);
    text += fmt::format("- {}\n  - {}\n", escaped(listing.entries[i].sentence), a_few_of(ids, listing.shown));
  }
  text += more(listing.entries.size(), cases_a_section);
  return listing.advice.empty() ? text : fmt::format("{}\n{}\n", text, escaped(listing.advice));
}

std::string introduction(const StackResult& stack, const std::string& role) {
  std::string text = fmt::format("\n## {}{}\n\n", role, escaped(stack.name));
  for (const std::string& warning : warnings_of(stack)) text += fmt::format("> **{}**\n\n", escaped(warning));
  if (!stack.packages.empty()) text += escaped(versions_of(stack)) + "\n\n";
  for (const std::string& note : stack.notes) text += escaped(note) + "\n\n";
  return text + fmt::format("**{}.** {}\n", tally_of(stack), escaped(devices_of(stack)));
}

std::string rehearsal_markdown(const Rehearsal& rehearsal) {
  std::vector<SettingGroup> groups = settings_of(rehearsal);
  groups.insert(groups.begin(), {"Understood", rehearsal.understood});
  std::string text;
  for (const SettingGroup& group : groups) {
    text += fmt::format("\n### {}\n\n", group.title);
    for (const std::string& line : group.lines) text += fmt::format("- {}\n", escaped(line));
  }
  return text;
}

std::string folded(const std::string& title, const std::string& body) {
  return fmt::format("\n<details><summary>{}</summary>\n\n{}\n</details>\n", title, body);
}

std::string cases_markdown(const std::vector<const CaseResult*>& cases, bool with_notes) {
  std::string text;
  for (std::size_t i = 0; i < std::min(cases.size(), cases_a_group); ++i) {
    const CaseResult& result = *cases[i];
    text += fmt::format("- {} {} on {}: {}\n", label_of(result), id_text(result.id), escaped(result.devices),
                        sentence_of(result));
    for (const std::string& note : with_notes ? result.verdict.notes : std::vector<std::string>{})
      text += fmt::format("  - {}\n", escaped(note));
    if (i == 0) text += checks_markdown(result.verdict);
  }
  return text + more(cases.size(), cases_a_group);
}

std::string defect_markdown(const Results& results, const StackResult& stack, const Defect& defect) {
  std::string text = fmt::format("\n### {}{} ({})\n\n", defect.waived ? "Waived: " : "",
                                 escaped(defect.headline), id_text(defect.cause));
  for (const DefectLine& line : lines_of(defect))
    text += fmt::format("- **{}:** {}\n", line.label,
                        line.text == defect.advice.link ? line.text : escaped(line.text));
  const std::string cases = cases_markdown(defect.cases, stack.rehearsal.has_value());
  if (stack.rehearsal) return text + cases;
  return text + folded("Cases, and how to reproduce it",
                       cases + "\n" + id_text(command_for(results, stack, *defect.cases.front())) + "\n");
}

std::string run_markdown(const Results& results) {
  std::string text;
  if (results.stacks.size() > 1) {
    text += "\n| stack | cases |\n|---|---|\n";
    for (const StackResult& stack : results.stacks)
      text += fmt::format("| {} | {} |\n", escaped(stack.name), tally_of(stack));
  }
  for (const StackResult& stack : results.stacks) {
    text += introduction(stack, "");
    for (const Defect& defect : defects_of(results, stack)) text += defect_markdown(results, stack, defect);
    std::vector<const CaseResult*> unjudged;
    for (const CaseResult& result : stack.cases) {
      if (result.verdict.outcome == Outcome::error) unjudged.push_back(&result);
    }
    if (!unjudged.empty())
      text += "\n### Could not be judged\n\n" + cases_markdown(unjudged, stack.rehearsal.has_value());
    for (const Listing& listing : listings_of(stack)) text += listing_markdown(listing, "###");
    if (stack.rehearsal) text += rehearsal_markdown(*stack.rehearsal);
  }
  return text;
}

std::string section_markdown(const Section& section) {
  std::string text;
  for (std::size_t i = 0; i < std::min(section.cases.size(), cases_a_section); ++i) {
    const CaseChange& pair = section.cases[i];
    // A regression that fails has its sentence under its defect.
    const bool told =
        is_told(pair) && (pair.change != Change::regression || pair.candidate->verdict.causes.empty());
    text += fmt::format("- {}: {}{}\n", id_text(pair.id), escaped(words_of(pair)),
                        told ? ". " + sentence_of(*pair.candidate) : "");
    if (told && i < cases_a_group) text += checks_markdown(pair.candidate->verdict);
  }
  return folded(fmt::format("{} ({})", section.title, section.cases.size()),
                text + more(section.cases.size(), cases_a_section));
}

std::string gate_markdown(const Results& results) {
  const Changes changes = changes_of(results);
  std::string stacks;
  for (const StackResult& stack : results.stacks)
    stacks += introduction(stack, &stack == results.stacks.data() ? "Baseline: " : "Candidate: ");
  if (!changes.refusal.empty()) return stacks;

  const StackResult& candidate = results.stacks[1];
  std::string text = fmt::format("\n**{}** {}\n", decision_of(changes), escaped(moved_pins(changes)));
  for (const std::string& warning : warnings_of(candidate))
    text += fmt::format("\n> **{}**\n", escaped(warning));
  for (const Defect& defect : new_defects(results, changes))
    text += defect_markdown(results, candidate, defect);
  text += "\n" + escaped(devices_of(candidate)) + "\n";
  for (const Section& section : sections_of(changes)) text += section_markdown(section);
  for (const Listing& listing : listings_of(changes, candidate))
    text += folded(listing.title, listing_markdown(listing, "##"));
  std::string packages;
  for (const PackageChange& package : changes.packages)
    packages += fmt::format("- {}\n", escaped(words_of(package)));
  return text + folded(fmt::format("Packages that differ ({})", changes.packages.size()), packages) +
         folded("The two stacks", stacks);
}

}  // namespace

std::string to_markdown(const Results& results) {
  std::string text = fmt::format("# tunefork: {}\n", escaped(conclusion_of(results))) +
                     (results.gate ? gate_markdown(results) : run_markdown(results));
  if (text.size() <= longest) return text;
  text.resize(text.rfind('\n', longest));
  const std::size_t fold = text.rfind("\n<details>");
  if (fold != std::string::npos && text.find("\n</details>", fold) == std::string::npos)
    text += "\n\n</details>";  // or the notice would be folded away
  return text + "\n\n**Cut short here to fit a comment. report.html has the rest.**\n";
}

}  // namespace tunefork
