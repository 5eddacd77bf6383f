#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "base/text.h"
#include "base/versions.h"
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

// One cause over all stacks, as the newest stack that has it shows it.
struct Entry {
  Defect newest;
  std::size_t stack = 0;
  std::set<std::size_t> stacks;
  std::map<std::string, const CaseResult*> cases;  // by id
  std::set<std::string> links;
  bool waived = true;
};

// On older stacks the same cause may befall other jobs.
void widen_to_all_stacks(Entry& entry, const Results& results) {
  std::vector<const CaseResult*> cases;
  cases.reserve(entry.cases.size());
  for (const auto& [id, result] : entry.cases) cases.push_back(result);
  describe(entry.newest, results, cases);
}

std::vector<Entry> entries_of(const Results& results) {
  std::map<std::pair<std::string, std::string>, Entry> by_cause;
  const std::vector<std::size_t> order = oldest_first(results);
  for (const std::size_t stack : order) {
    for (Defect& defect : defects_of(results, results.stacks[stack])) {
      Entry& entry = by_cause[{defect.cause, defect.cases.front()->verdict.plugin}];
      entry.stacks.insert(stack);
      for (const CaseResult* result : defect.cases) entry.cases[result->id] = result;
      if (!defect.advice.link.empty() && !defect.advice.is_only_alike) entry.links.insert(defect.advice.link);
      entry.waived = entry.waived && defect.waived;
      entry.newest = std::move(defect);
      entry.stack = stack;
    }
  }
  std::vector<Entry> entries;
  for (auto& [cause, entry] : by_cause) {
    if (entry.stacks.size() > 1) widen_to_all_stacks(entry, results);
    entries.push_back(std::move(entry));
  }
  std::ranges::stable_sort(entries, std::greater(), [&](const Entry& entry) {
    return std::tuple(std::ranges::find(order, entry.stack), !entry.waived, entry.newest.is_silent,
                      entry.cases.size());
  });
  return entries;
}

json view_of(const Entry& entry, const Results& results, const Labelling& labelling) {
  const Defect& defect = entry.newest;
  const CaseResult& example = *defect.cases.front();
  const StackResult& stack = results.stacks[entry.stack];
  json lines = json::array();
  for (const DefectLine& line : lines_of(defect))
    lines.push_back(
        {{"label", line.label}, {"text", line.text}, {"is_link", line.text == defect.advice.link}});
  for (const std::string& link : entry.links) {
    if (link != defect.advice.link)
      lines.push_back({{"label", "Upstream, for older releases"}, {"text", link}, {"is_link", true}});
  }
  const std::string& plugin = example.verdict.plugin;
  const std::string key = plugin.empty() ? defect.cause : defect.cause + " in " + printable(plugin);
  return {{"cause", defect.cause},
          {"key", key},
          {"anchor", "defect=" + percent_encoded(key)},
          {"headline", defect.headline},
          {"cases", entry.cases.size()},
          {"stacks", results.stacks.size() == 1 ? "" : spans_of(entry.stacks, labelling)},
          {"stack", results.stacks.size() == 1 ? "" : labelling.axis + labelling.labels[entry.stack]},
          {"waived", entry.waived},
          {"lines", lines},
          {"example", printable(example.id)},
          {"summary", printable(example.verdict.summary)},
          {"command", stack.rehearsal ? "" : printable(command_for(results, stack, example))},
          {"link", link_to(example.id, entry.stack)}};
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

json view_of(const Listing& listing) {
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
                          {"entries", view_of(listing)},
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
          {"full", sized("@full/")}, {"unsupported", view_of(not_run(unsupported))}};
}

std::string version_of(const StackResult& stack, const std::string& package) {
  return stack.packages.contains(package) ? stack.packages.at(package) : "";
}

// By transformers, and where stacks share a release of that, also by the first library that tells them apart.
std::optional<Labelling> labels_by_two_packages(const Results& results) {
  Labelling labelling{"transformers "};
  for (const StackResult& stack : results.stacks) {
    std::string label = version_of(stack, "transformers");
    if (label.empty()) return std::nullopt;
    for (const char* package : {"trl", "peft", "deepspeed", "accelerate", "torch"}) {
      const auto differs = [&](const StackResult& other) {
        return version_of(other, "transformers") == version_of(stack, "transformers") &&
               version_of(other, package) != version_of(stack, package);
      };
      if (!stack.packages.contains(package) || std::ranges::none_of(results.stacks, differs)) continue;
      label += fmt::format(" with {} {}", package, version_of(stack, package));
      break;
    }
    if (std::ranges::count(labelling.labels, printable(label)) > 0) return std::nullopt;
    labelling.labels.push_back(printable(label));
  }
  return labelling;
}

}  // namespace

std::vector<std::size_t> oldest_first(const Results& results) {
  std::vector<std::size_t> order(results.stacks.size());
  std::iota(order.begin(), order.end(), 0);
  if (!results.gate) {
    for (const char* package : {"trl", "transformers"}) {
      std::ranges::stable_sort(order, is_older,
                               [&](std::size_t index) { return version_of(results.stacks[index], package); });
    }
  }
  return order;
}

Labelling labels_of(const Results& results) {
  if (results.gate && results.stacks.size() == 2) return {"", {"baseline", "candidate"}};
  std::set<std::string> releases;
  for (const StackResult& stack : results.stacks) releases.insert(version_of(stack, "transformers"));
  const std::optional<Labelling> by_two = labels_by_two_packages(results);
  if (releases.size() > 1 && by_two) return *by_two;
  std::vector<std::string> labels;
  for (const char* package : {"transformers", "accelerate", "peft", "deepspeed", "trl", "torch"}) {
    labels.clear();
    for (const StackResult& stack : results.stacks) {
      if (stack.packages.contains(package)) labels.push_back(printable(stack.packages.at(package)));
    }
    if (std::set(labels.begin(), labels.end()).size() == results.stacks.size())
      return {package + std::string(" "), labels};
  }
  if (by_two) return *by_two;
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
  for (const Entry& entry : entries_of(results)) defects.push_back(view_of(entry, results, labelling));
  return {{"conclusion", conclusion_of(results)},
          {"status", exit_status(results)},
          {"started", printable(results.started)},
          {"version", printable(results.tunefork)},
          {"warnings", warnings},
          {"stacks", stacks},
          {"defects", defects},
          {"has_releases", !results.gate && labels.size() > 1},
          {"gate", results.gate && labels.size() == 2 ? gate_of(results) : json(false)},
          {"listings", page_listings(results, labelling)},
          {"rehearsal", rehearsals_of(results)},
          {"uncovered", uncovered_of(results)}};
}

}  // namespace tunefork
