#include "stacks/extras.h"

#include <fmt/ranges.h>
#include <re2/re2.h>

#include <algorithm>
#include <map>

#include "base/errors.h"

namespace tunefork {
namespace {

// In a marker: Poetry's `extra == "train"`, or pylock.toml's `"train" in extras`.
const RE2 extra_clause(
    R"re((extra\s*([=!]=)\s*["']([^"']*)["']|["']([^"']*)["']\s+(not\s+)?in\s+(extras|dependency_groups)))re");

struct Clause {
  std::string text;
  Extra::Kind kind;
  std::string name;
  bool negated;
};

std::vector<Clause> clauses_in(const std::string& requirement) {
  std::vector<Clause> clauses;
  absl::string_view rest = requirement;
  for (std::string text, comparison, compared, member, negation, list;
       RE2::FindAndConsume(&rest, extra_clause, &text, &comparison, &compared, &member, &negation, &list);) {
    clauses.push_back({text, list == "dependency_groups" ? Extra::Kind::group : Extra::Kind::extra,
                       package_of(compared + member), comparison == "!=" || !negation.empty()});
  }
  return clauses;
}

bool is_among(const std::vector<Extra>& extras, Extra::Kind kind, const std::string& name) {
  return std::ranges::any_of(extras, [&](const Extra& one) { return one.kind == kind && one.name == name; });
}

// Of each library under test that the lines limit, how they do.
using LibraryPins = std::map<std::string, std::set<std::string>>;

LibraryPins library_pins(const Lines& lines, bool only_exact) {
  LibraryPins pins;
  for (const Line& line : lines) {
    const std::string versions = versions_in(line.text);
    if (is_under_test(package_of(line.text)) && RE2::FullMatch(versions, only_exact ? "==[^*]+|@.+" : ".+"))
      pins[package_of(line.text)].insert(versions);
  }
  return pins;
}

std::string spelled(const Offer& offer, const std::string& names) {
  return fmt::format("'{}[{}]'", offer.file.string(), names);
}

[[noreturn]] void refuse_to_choose(const Offer& offer, const std::string& problem, const std::string& one,
                                   const std::string& other) {
  throw BadInput(fmt::format("{} does not say which pins to test: {}. Choose, as in {} or {}",
                             offer.file.string(), problem, spelled(offer, one), spelled(offer, other)));
}

void require_agreement(const Offer& offer, const Extra& one, const Extra& other) {
  const LibraryPins others = library_pins(other.lines, false);
  for (const auto& [library, versions] : library_pins(one.lines, false)) {
    if (!others.contains(library) || others.at(library) == versions) continue;
    refuse_to_choose(
        offer,
        fmt::format("{1} has {0}{2}, and {3} has {0}{4}", library, title_of(one), fmt::join(versions, ","),
                    title_of(other), fmt::join(others.at(library), ",")),
        one.name, other.name);
  }
  for (const std::set<std::string>& names : offer.conflicts) {
    if (one.name == other.name || !names.contains(one.name) || !names.contains(other.name)) continue;
    refuse_to_choose(offer, fmt::format("{} and {} exclude each other", title_of(one), title_of(other)),
                     one.name, other.name);
  }
}

// An extra may narrow a range, but one that has another version is an alternative.
void require_fit(const Offer& offer, const Extra& extra) {
  Lines plain = offer.always.wanted;
  std::erase_if(
      plain, [](const Line& line) { return !std::ranges::all_of(clauses_in(line.text), &Clause::negated); });
  const LibraryPins always = library_pins(plain, true);
  for (const auto& [library, versions] : library_pins(extra.lines, true)) {
    if (!always.contains(library) || std::ranges::includes(always.at(library), versions)) continue;
    refuse_to_choose(
        offer,
        fmt::format("its dependencies have {0}{1}, and {2} has {0}{3}", library,
                    fmt::join(always.at(library), ","), title_of(extra), fmt::join(versions, ",")),
        "", extra.name);
  }
}

std::vector<Extra> named_extras(const Offer& offer, const std::vector<std::string>& names) {
  std::set<std::string> known;
  for (const Extra& extra : offer.extras) known.insert(extra.name);
  std::set<std::string> asked;
  for (const std::string& name : names) {
    asked.insert(package_of(name));
    if (known.contains(package_of(name))) continue;
    throw BadInput(fmt::format("{} has no extra or group '{}'; it has {}", offer.file.string(), name,
                               known.empty() ? "none" : fmt::to_string(fmt::join(known, ", "))));
  }
  std::vector<Extra> named = offer.extras;
  std::erase_if(named, [&](const Extra& extra) { return !asked.contains(extra.name); });
  return named;
}

std::string choice_in_words(const Offer& offer, const std::vector<Extra>& chosen) {
  std::vector<std::string> read;
  std::vector<std::string> left;
  for (const Extra& extra : offer.extras)
    (is_among(chosen, extra.kind, extra.name) ? read : left).push_back(title_of(extra));
  if (offer.extras.empty()) return "";
  std::vector<std::string> halves;
  if (!read.empty()) halves.push_back(fmt::format("with {}", fmt::join(read, ", ")));
  if (!left.empty()) halves.push_back(fmt::format("without {}", fmt::join(left, ", ")));
  return fmt::format("{0} is read {1}. To choose, write {0}[NAME,...].", offer.file.filename().string(),
                     fmt::join(halves, ", and "));
}

}  // namespace

Extra& Offer::extra(Extra::Kind kind, const std::string& name) {
  for (Extra& known : extras) {
    if (known.kind == kind && known.name == package_of(name)) return known;
  }
  return extras.emplace_back(kind, package_of(name));
}

void Offer::add(const std::string& requirement) {
  bool optional = false;
  for (const Clause& clause : clauses_in(requirement)) {
    Extra& named = extra(clause.kind, clause.name);
    if (!clause.negated) named.lines.push_back({requirement, file, ", " + title_of(named)});
    optional = optional || !clause.negated;
  }
  // Another branch of the marker may hold without any extra.
  std::string others = marker_in(requirement);
  RE2::GlobalReplace(&others, extra_clause, "");
  const bool has_other_branch =
      others.find(" or ") != std::string::npos && RE2::PartialMatch(others, "[\"']");
  if (!optional || has_other_branch) always.wanted.push_back({requirement, file});
}

void Offer::add_conflicts(const Toml& list) {
  for (const Toml& conflict : list) {
    std::set<std::string>& names = conflicts.emplace_back();
    for (const Toml& one : conflict)
      names.insert(package_of(text_at(one, {"extra"}) + text_at(one, {"group"})));
  }
}

std::vector<Extra> choose_extras(const Offer& offer, const ExtraNames& names) {
  if (names) return named_extras(offer, *names);
  std::vector<Extra> chosen;
  for (const Extra& extra : offer.extras) {
    if (std::ranges::none_of(extra.lines,
                             [](const Line& line) { return is_under_test(package_of(line.text)); }))
      continue;
    for (const Extra& earlier : chosen) require_agreement(offer, earlier, extra);
    chosen.push_back(extra);
  }
  for (const Extra& extra : chosen) require_fit(offer, extra);
  return chosen;
}

Requirements requirements_with(const Offer& offer, const std::vector<Extra>& chosen) {
  Requirements requirements = offer.always;
  requirements.choice = choice_in_words(offer, chosen);
  Lines& wanted = requirements.wanted;
  for (const Extra& extra : chosen) wanted.insert(wanted.end(), extra.lines.begin(), extra.lines.end());
  std::set<std::string> seen;
  std::erase_if(wanted, [&](const Line& line) { return !seen.insert(line.text).second; });
  for (Line& line : wanted) {
    for (const Clause& clause : clauses_in(line.text)) {
      // Markers have no words for true and false.
      const bool holds = is_among(chosen, clause.kind, clause.name) != clause.negated;
      line.text.replace(line.text.find(clause.text), clause.text.size(),
                        holds ? "python_version >= '3'" : "python_version < '3'");
    }
  }
  return requirements;
}

Lines limits_of_the_rest(const Offer& offer, const std::vector<Extra>& chosen) {
  Lines limits;
  for (const Extra& extra : offer.extras) {
    const auto has_it = [&](const std::set<std::string>& names) { return names.contains(extra.name); };
    if (is_among(chosen, extra.kind, extra.name) || std::ranges::any_of(offer.conflicts, has_it)) continue;
    for (Line line : extra.lines) {
      const std::string package = package_of(line.text);
      const std::string versions = versions_in(line.text);
      if (package.empty() || versions.empty() || versions.starts_with('@') || !clauses_in(line.text).empty())
        continue;
      const std::string marker = marker_in(line.text);
      line.text = fmt::format("{}{}{}{}", package, versions, marker.empty() ? "" : " ; ", marker);
      limits.push_back(line);
    }
  }
  return limits;
}

std::string title_of(const Extra& extra) {
  return (extra.kind == Extra::Kind::extra ? "extra " : "group ") + extra.name;
}

}  // namespace tunefork
