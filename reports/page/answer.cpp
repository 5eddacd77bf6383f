#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "reports/gate_wording.h"
#include "reports/page/views.h"
#include "reports/wording.h"

namespace tunefork {
namespace {

using nlohmann::json;

constexpr std::size_t changes_listed = 200;  // the matrix has them all

std::string link_to(const std::string& id, std::size_t stack) {
  return fmt::format("#case={}&stack={}", percent_encoded(id), stack);
}

// "4.44 to 4.47, 4.49", for stacks that are neighbours on the page.
std::string spans_of(const std::set<std::size_t>& stacks, const Labelling& labelling) {
  const auto& [axis, labels] = labelling;
  if (stacks.size() == labels.size()) return "every stack";
  std::vector<std::string> spans;
  for (const std::size_t first : stacks) {
    if (stacks.contains(first - 1)) continue;
    std::size_t last = first;
    while (stacks.contains(last + 1)) ++last;
    spans.push_back(last == first ? labels[first]
                                  : labels[first] + (last == first + 1 ? ", " : " to ") + labels[last]);
  }
  return axis + fmt::to_string(fmt::join(spans, ", "));
}

struct Defect {
  std::string cause;
  std::set<std::size_t> stacks;
  std::set<std::string> cases;
  bool waived = true;
  std::string workaround;
  const CaseResult* example = nullptr;
  std::size_t example_stack = 0;
};

std::vector<Defect> defects_of(const Results& results) {
  std::map<std::string, Defect> by_cause;
  for (std::size_t stack = 0; stack < results.stacks.size(); ++stack) {
    for (const CaseResult& result : results.stacks[stack].cases) {
      const Verdict& verdict = result.verdict;
      if (!is_failure(verdict.outcome)) continue;
      for (const std::string& cause :
           verdict.causes.empty() ? std::vector<std::string>{unexplained} : verdict.causes) {
        Defect& defect = by_cause[cause];
        // The example is from the last stack, and has no other cause if that can be.
        if (!defect.stacks.contains(stack) || verdict.causes.size() < defect.example->verdict.causes.size()) {
          defect.example = &result;
          defect.example_stack = stack;
        }
        defect.cause = cause;
        defect.stacks.insert(stack);
        defect.cases.insert(result.id);
        defect.waived = defect.waived && result.waived;
        if (!verdict.passes_with.empty() && verdict.causes.size() == 1)
          defect.workaround = verdict.passes_with;
      }
    }
  }
  std::vector<Defect> defects;
  for (auto& [cause, defect] : by_cause) defects.push_back(std::move(defect));
  std::ranges::stable_sort(defects, std::greater(), [](const Defect& defect) {
    return std::tuple(defect.example_stack, !defect.waived, defect.cases.size());
  });
  return defects;
}

json view_of(const Defect& defect, const Results& results, const Labelling& labelling) {
  std::string words = results.causes.contains(defect.cause) ? results.causes.at(defect.cause) : defect.cause;
  if (!words.empty() && !words.starts_with("peft"))
    words[0] = static_cast<char>(std::toupper(static_cast<unsigned char>(words[0])));
  return {{"cause", printable(defect.cause)},
          {"words", printable(words)},
          {"cases", defect.cases.size()},
          {"stacks", results.stacks.size() == 1 ? "" : spans_of(defect.stacks, labelling)},
          {"waived", defect.waived},
          {"workaround", printable(defect.workaround)},
          {"example", printable(defect.example->id)},
          {"summary", printable(defect.example->verdict.summary)},
          {"link", link_to(defect.example->id, defect.example_stack)}};
}

json gate_of(const Results& results) {
  const Changes changes = changes_of(results);
  json view{{"sections", json::array()}, {"packages", json::array()}};
  for (const PackageChange& package : changes.packages) view["packages"].push_back(words_of(package));
  for (const Section& section : sections_of(changes)) {
    json cases = json::array();
    for (const CaseChange& pair : section.cases) {
      if (cases.size() == changes_listed) break;
      std::vector<std::string> causes;
      if (is_told(pair)) {
        for (const std::string& cause : pair.candidate->verdict.causes)
          causes.push_back(printable(words_of(results, cause)));
      }
      cases.push_back({{"id", printable(pair.id)},
                       {"words", words_of(pair)},
                       {"causes", causes},
                       {"link", link_to(pair.id, pair.candidate == nullptr ? 0 : 1)}});
    }
    view["sections"].push_back({{"title", section.title},
                                {"count", section.cases.size()},
                                {"cases", cases},
                                {"open", section.cases.front().change != Change::unchanged_failure}});
  }
  return view;
}

json entries_of(const Listing& listing) {
  json entries = json::array();
  for (const ListedCases& entry : listing.entries)
    entries.push_back({{"sentence", entry.sentence}, {"ids", a_few_of(entry.ids, listing.shown)}});
  return entries;
}

// The cases that did not run have their own place, for all stacks together.
json page_listings(const Results& results, const Labelling& labelling) {
  json listings = json::array();
  const auto add = [&](const Listing& listing, const std::string& stack) {
    if (!listing.entries.empty())
      listings.push_back({{"title", listing.title},
                          {"stack", stack},
                          {"entries", entries_of(listing)},
                          {"advice", listing.advice}});
  };
  if (results.gate) add(checks_not_compared(changes_of(results)), "");
  for (std::size_t i = results.gate ? 1 : 0; i < results.stacks.size(); ++i)
    add(no_longer_needed(results.stacks[i]),
        results.stacks.size() == 1 ? "" : labelling.axis + labelling.labels[i]);
  return listings;
}

json rehearsals_of(const Results& results) {
  json groups = json::array();
  for (const StackResult& stack : results.stacks) {
    if (!stack.rehearsal) continue;
    std::vector<std::string> understood = stack.rehearsal->understood;
    std::ranges::transform(understood, understood.begin(), printable);
    groups.push_back({{"title", "Understood"}, {"lines", understood}});
    for (const SettingGroup& group : settings_of(*stack.rehearsal))
      groups.push_back({{"title", group.title}, {"lines", group.lines}});
  }
  return groups;
}

json uncovered_of(const Results& results) {
  std::set<std::string> ran;
  std::set<std::pair<std::string, std::string>> seen;  // ids with their reasons
  std::vector<CaseResult> unsupported;
  bool on_gpus = false;
  bool off_gpus = false;
  for (const StackResult& stack : results.stacks) {
    for (const CaseResult& result : stack.cases) {
      if (has_run(result.verdict.outcome)) {
        ran.insert(result.id);
      } else if (seen.emplace(result.id, result.verdict.summary).second) {
        unsupported.push_back(result);
      }
      on_gpus = on_gpus || result.devices == "cuda";
      off_gpus = off_gpus || result.devices == "cpu" || result.devices == "virtual";
    }
  }
  const auto sized = [&](const char* size) {
    return std::ranges::count_if(ran,
                                 [&](const std::string& id) { return id.find(size) != std::string::npos; });
  };
  return {{"on_gpus", on_gpus},      {"off_gpus", off_gpus},
          {"cases", ran.size()},     {"slices", sized("@slice/")},
          {"full", sized("@full/")}, {"unsupported", entries_of(not_run(unsupported))}};
}

}  // namespace

Labelling labels_of(const Results& results) {
  if (results.gate && results.stacks.size() == 2) return {"", {"baseline", "candidate"}};
  std::vector<std::string> labels;
  for (const char* package : {"transformers", "accelerate", "peft", "deepspeed", "trl", "torch"}) {
    labels.clear();
    for (const StackResult& stack : results.stacks) {
      if (stack.packages.contains(package)) labels.push_back(printable(stack.packages.at(package)));
    }
    if (std::set(labels.begin(), labels.end()).size() == results.stacks.size())
      return {package + std::string(" "), labels};
  }
  labels.clear();
  for (const StackResult& stack : results.stacks) labels.push_back(printable(stack.name));
  return {"", labels};
}

json answer_of(const Results& results) {
  const Labelling labelling = labels_of(results);
  const auto& [axis, labels] = labelling;
  json stacks = json::array();
  json warnings = json::array();
  for (std::size_t i = 0; i < labels.size(); ++i) {
    const StackResult& stack = results.stacks[i];
    std::vector<std::string> notes = stack.notes;
    std::ranges::transform(notes, notes.begin(), printable);
    stacks.push_back({{"name", printable(stack.name)},
                      {"label", axis + labels[i]},
                      {"versions", versions_of(stack)},
                      {"tally", tally_of(stack)},
                      {"devices", devices_of(stack)},
                      {"notes", notes}});
    for (const std::string& warning : warnings_of(stack))
      warnings.push_back(labels.size() == 1 ? warning : fmt::format("{}{}: {}", axis, labels[i], warning));
    const auto errors = std::ranges::count(stack.cases, Outcome::error,
                                           [](const CaseResult& result) { return result.verdict.outcome; });
    if (errors > 0)
      warnings.push_back(fmt::format("{}{}: {} of its cases could not be judged.", axis, labels[i], errors));
  }
  json defects = json::array();
  for (const Defect& defect : defects_of(results)) defects.push_back(view_of(defect, results, labelling));
  return {{"conclusion", conclusion_of(results)},
          {"status", exit_status(results)},
          {"started", printable(results.started)},
          {"version", printable(results.tunefork)},
          {"warnings", warnings},
          {"stacks", stacks},
          {"defects", defects},
          {"gate", results.gate && labels.size() == 2 ? gate_of(results) : json(false)},
          {"listings", page_listings(results, labelling)},
          {"rehearsal", rehearsals_of(results)},
          {"uncovered", uncovered_of(results)}};
}

}  // namespace tunefork
