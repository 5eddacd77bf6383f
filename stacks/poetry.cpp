#include "stacks/poetry.h"

#include <fmt/ranges.h>
#include <re2/re2.h>

#include <algorithm>
#include <sstream>

#include "base/errors.h"

namespace tunefork {
namespace {

struct Bound {
  std::string comparison;
  std::string version;
};

// ^ keeps the first number that is not 0, and ~ the first two.
std::string first_excluded(const std::string& version, bool caret) {
  std::vector<std::int64_t> numbers;
  absl::string_view rest = version;
  for (std::int64_t number = 0; RE2::Consume(&rest, R"(\.?(\d{1,15}))", &number);) numbers.push_back(number);
  const auto nonzero = std::ranges::find_if(numbers, [](std::int64_t number) { return number != 0; });
  numbers.resize(std::min<std::size_t>(numbers.size(), caret ? nonzero - numbers.begin() + 1 : 2));
  ++numbers.back();
  return fmt::to_string(fmt::join(numbers, "."));
}

// Any one of the lists has to hold, with all of its bounds.
std::vector<std::vector<Bound>> bounds_of(const std::string& constraint) {
  std::vector<std::vector<Bound>> alternatives;
  std::istringstream parts(constraint);
  for (std::string part; std::getline(parts, part, '|');) {
    if (part.empty()) continue;
    std::vector<Bound>& bounds = alternatives.emplace_back();
    absl::string_view rest = part;
    for (std::string sign, version;
         RE2::Consume(&rest, R"([\s,]*(\^|~=?|={1,3}|!=|[<>]=?|)\s*v?(\d[\w.*+!-]*))", &sign, &version);) {
      RE2::Replace(&version, R"((\.[xX*])+$)", ".*");
      if (sign == "^" || sign == "~") {
        bounds.insert(bounds.end(), {{">=", version}, {"<", first_excluded(version, sign == "^")}});
      } else {
        bounds.push_back({sign.empty() || sign == "=" ? "==" : sign, version});
      }
    }
    if (!RE2::FullMatch(rest, R"([\s,*]*)"))
      throw BadInput(fmt::format("'{}' is no version constraint, such as ^4.45 or >=4.45,<5", constraint));
  }
  return alternatives;
}

template <class Spelling>
std::string spelled_bounds(const std::string& constraint, const char* both, const char* either,
                           const Spelling& spelling) {
  std::vector<std::string> alternatives;
  for (const std::vector<Bound>& bounds : bounds_of(constraint)) {
    if (bounds.empty()) return "";
    std::vector<std::string> all;
    std::ranges::transform(bounds, std::back_inserter(all), spelling);
    alternatives.push_back(fmt::to_string(fmt::join(all, both)));
  }
  return fmt::to_string(fmt::join(alternatives, either));
}

std::string python_marker(const std::string& constraint) {
  return spelled_bounds(constraint, " and ", " or ", [](const Bound& bound) {
    const char* variable =
        std::ranges::count(bound.version, '.') > 1 ? "python_full_version" : "python_version";
    return fmt::format("{} {} '{}'", variable, bound.comparison, bound.version);
  });
}

class PoetryTables {
 public:
  PoetryTables(const Toml& project, Offer& offer)
      : poetry_(value_at(project, {"tool", "poetry"})),
        adds_details_(value_at(project, {"project", "dependencies"}).is_array()),
        offer_(offer) {}

  void add() {
    for (const auto& [name, packages] : value_at(poetry_, {"extras"}).items()) {
      offer_.extra(Extra::Kind::extra, name);
      for (const std::string package : packages) extras_of_.emplace(package_of(package), name);
    }
    for (const Extra& extra : offer_.extras) {
      for (const Line& line : extra.kind == Extra::Kind::extra ? extra.lines : Lines{})
        extras_of_.emplace(package_of(line.text), extra.name);
    }
    add_table(value_at(poetry_, {"dependencies"}), "");
    add_table(value_at(poetry_, {"dev-dependencies"}), "dev");
    for (const auto& [name, group] : value_at(poetry_, {"group"}).items()) add_group(name, name, {});
    for (const Toml& source : value_at(poetry_, {"source"})) {
      if (source.contains("url")) offer_.add("--extra-index-url " + text_at(source, {"url"}));
    }
  }

 private:
  void add_group(const std::string& name, const std::string& into, std::set<std::string> open) {
    if (!open.insert(name).second) return;
    const Toml& group = value_at(poetry_, {"group", name.c_str()});
    add_table(value_at(group, {"dependencies"}), into == "main" ? "" : into);
    for (const std::string included : value_at(group, {"include-groups"})) add_group(included, into, open);
  }

  void add_table(const Toml& table, const std::string& group) {
    for (const auto& [package, value] : table.items()) {
      try {
        for (const Toml& entry : value.is_array() ? value : Toml::array({value}))
          add_entry(package, entry.is_object() ? entry : Toml{{"version", entry}}, group);
      } catch (const BadInput& error) {
        throw BadInput(fmt::format("{}: {}: {}", offer_.file.string(), package, error.what()));
      } catch (const Toml::exception&) {
        throw BadInput(fmt::format("{}: {} = {} is no dependency; a version needs quotes",
                                   offer_.file.string(), package, value.dump()));
      }
    }
  }

  void add_entry(const std::string& package, const Toml& entry, const std::string& group) {
    if (package == "python") {
      if (group.empty()) offer_.always.python = versions_from_poetry(text_at(entry, {"version"}));
      return;
    }
    const std::string requirement = requirement_of(package, entry);
    const auto add_to = [&](Extra& extra) {
      extra.lines.push_back({requirement, offer_.file, ", " + title_of(extra)});
    };
    if (!group.empty()) return add_to(offer_.extra(Extra::Kind::group, group));
    const auto [first, last] = extras_of_.equal_range(package_of(package));
    // Beside [project], an entry only adds to what that says of the package, wherever it does.
    const bool only_in_extras =
        adds_details_ && first != last && std::ranges::none_of(offer_.always.wanted, [&](const Line& line) {
          return package_of(line.text) == package_of(package);
        });
    const bool has_extra_marker = RE2::PartialMatch(marker_in(requirement), R"(extra\s*==)");
    if (has_extra_marker || (!only_in_extras && !entry.value("optional", false)))
      return offer_.add(requirement);
    if (first == last) add_to(offer_.extra(Extra::Kind::extra, "optional"));
    for (auto named = first; named != last; ++named) add_to(offer_.extra(Extra::Kind::extra, named->second));
  }

  std::string requirement_of(const std::string& package, const Toml& entry) {
    const std::vector<std::string> extras = entry.value("extras", std::vector<std::string>{});
    const std::string platform = text_at(entry, {"platform"});
    return with_markers(package + (extras.empty() ? "" : fmt::format("[{}]", fmt::join(extras, ","))) +
                            release_in(package, entry),
                        {text_at(entry, {"markers"}), python_marker(text_at(entry, {"python"})),
                         platform.empty() ? "" : fmt::format("sys_platform == '{}'", platform)});
  }

  std::string release_in(const std::string& package, const Toml& entry) {
    if (entry.contains("git")) {
      const std::string revision = entry.value("rev", entry.value("tag", text_at(entry, {"branch"})));
      return " @ " + git_url(entry["git"], revision, text_at(entry, {"subdirectory"}));
    }
    if (entry.contains("url")) return " @ " + text_at(entry, {"url"});
    if (const std::string path = entry.value("path", text_at(entry, {"file"})); !path.empty())
      return " @ " + file_url(offer_.file.parent_path() / path);
    const std::string constraint = text_at(entry, {"version"});
    std::string versions = versions_from_poetry(constraint);
    if (versions.find("||") == std::string::npos) return versions;
    if (is_under_test(package_of(package)))
      throw BadInput(
          fmt::format("pip has no way to say '{}'; give poetry.lock, or keep one of the ranges", constraint));
    offer_.always.notes.push_back(
        fmt::format("pip has no way to say '{}', so {} is not pinned.", constraint, package));
    return "";
  }

  const Toml& poetry_;
  bool adds_details_;
  Offer& offer_;
  std::multimap<std::string, std::string> extras_of_;  // each package
};

}  // namespace

std::string versions_from_poetry(const std::string& constraint) {
  return spelled_bounds(constraint, ",", "||",
                        [](const Bound& bound) { return bound.comparison + bound.version; });
}

void add_poetry_tables(const Toml& project, Offer& offer) { PoetryTables(project, offer).add(); }

std::string git_url(std::string repository, const std::string& revision, const std::string& subdirectory) {
  RE2::Replace(&repository, R"(^([\w.-]+@[\w.-]+):)", R"(ssh://\1/)");
  return (repository.starts_with("git+") ? "" : "git+") + repository +
         (revision.empty() ? "" : "@" + revision) +
         (subdirectory.empty() ? "" : "#subdirectory=" + subdirectory);
}

std::string with_markers(const std::string& requirement, std::vector<std::string> markers) {
  std::erase(markers, "");
  return markers.empty() ? requirement : fmt::format("{} ; ({})", requirement, fmt::join(markers, ") and ("));
}

}  // namespace tunefork
