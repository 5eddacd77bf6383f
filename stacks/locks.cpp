#include "stacks/locks.h"

#include <fmt/ranges.h>
#include <re2/re2.h>

#include <algorithm>
#include <map>

#include "base/errors.h"
#include "stacks/poetry.h"
#include "stacks/uv_project.h"

namespace tunefork {
namespace {

// The versions of each package that comes from an index.
using Locked = std::map<std::string, std::set<std::string>>;

bool names_package(const Lines& lines, const std::string& package) {
  return std::ranges::any_of(lines, [&](const Line& line) { return package_of(line.text) == package; });
}

// Whatever else gets installed, such as an accelerate that tunefork adds, keeps its locked version.
Requirements holding_the_rest(Requirements requirements, const Locked& locked, const fs::path& file) {
  std::set<std::string> wanted;
  for (const Line& line : requirements.wanted) wanted.insert(package_of(line.text));
  for (const auto& [package, versions] : locked) {
    if (versions.size() == 1 && !wanted.contains(package))
      requirements.constraints.push_back({fmt::format("{}=={}", package, *versions.begin()), file});
  }
  return requirements;
}

[[noreturn]] void refuse_several(const fs::path& file, const std::string& library, const char* exporter) {
  throw BadInput(
      fmt::format("{} locks {}, but not in a way that says what to install here. Give the "
                  "environment, or the requirements file that '{}' writes",
                  file.string(), library, exporter));
}

Arguments export_options(const std::vector<Extra>& extras) {
  Arguments options{"--no-default-groups"};
  for (const Extra& extra : extras)
    options.insert(options.end(), {extra.kind == Extra::Kind::extra ? "--extra" : "--group", extra.name});
  return options;
}

Requirements uv_lock_requirements(const fs::path& file, const ExtraNames& names, const fs::path& scratch) {
  const Toml lock = read_toml(file);
  const fs::path project = uv_project_folder(file, "uv.lock", scratch);
  const auto exported = [&](const Arguments& options) {
    Requirements requirements = flattened(export_lock(project, options), file);
    for (Line& line : requirements.wanted) line.where.clear();  // which is of the export
    return requirements;
  };
  Offer offer{.file = file, .always = exported(export_options({}))};
  offer.add_conflicts(value_at(lock, {"conflicts"}));
  Locked locked;
  std::set<std::string> libraries;  // that are no part of the project
  for (const Toml& package : value_at(lock, {"package"})) {
    const Toml& source = value_at(package, {"source"});
    const std::string name = package.at("name");
    const std::string folder =
        text_at(source, {"virtual"}) + text_at(source, {"editable"}) + text_at(source, {"directory"});
    if (source.contains("registry")) locked[name].insert(text_at(package, {"version"}));
    if (folder.empty() && is_under_test(name)) libraries.insert(name);
    if (folder != ".") continue;
    for (const auto& entry : value_at(package, {"optional-dependencies"}).items())
      offer.extra(Extra::Kind::extra, entry.key());
    for (const auto& entry : value_at(package, {"dev-dependencies"}).items())
      offer.extra(Extra::Kind::group, entry.key());
  }
  for (Extra& extra : offer.extras) {
    extra.lines = exported(export_options({extra})).wanted;
    std::erase_if(extra.lines, [&](const Line& line) {
      return std::ranges::count(offer.always.wanted, line.text, &Line::text) > 0;
    });
  }
  std::vector<Extra> chosen = choose_extras(offer, names);
  // As `uv sync` does.
  for (const Extra& extra : offer.extras) {
    if (!names && title_of(extra) == "group dev") chosen.push_back(extra);
  }
  Requirements requirements = exported(export_options(chosen));
  requirements.choice = requirements_with(offer, chosen).choice;
  // Such as those that only another member of a workspace needs.
  for (const std::string& library : names ? std::set<std::string>{} : libraries) {
    if (names_package(requirements.wanted, library)) continue;
    if (!locked.contains(library) || locked[library].size() > 1)
      refuse_several(file, library, "uv export --package NAME");
    requirements.wanted.push_back({fmt::format("{}=={}", library, *locked[library].begin()), file});
  }
  return holding_the_rest(requirements, locked, file);
}

std::string poetry_requirement(const Toml& package, const fs::path& file) {
  const std::string name = package.at("name");
  const Toml& source = value_at(package, {"source"});
  const std::string type = text_at(source, {"type"});
  const std::string url = text_at(source, {"url"});
  if (type == "git") {
    const std::string revision = source.value("resolved_reference", text_at(source, {"reference"}));
    return name + " @ " + git_url(url, revision, text_at(source, {"subdirectory"}));
  }
  if (type == "directory" || type == "file") return name + " @ " + file_url(file.parent_path() / url);
  return type == "url" ? name + " @ " + url : name + "==" + package.at("version").get<std::string>();
}

// Before Poetry 2, a lock gave no markers of a package's own. One that others need only under a marker, or
// that has wheels for other systems only, is left to those that need it.
std::set<std::string> perhaps_for_other_machines(const Toml& lock) {
  std::map<std::string, bool> always_needed;
  std::set<std::string> packages;
  for (const Toml& package : value_at(lock, {"package"})) {
    if (package.contains("groups")) continue;
    for (const auto& [name, entry] : value_at(package, {"dependencies"}).items())
      always_needed[package_of(name)] |= !entry.is_array() && !entry.contains("markers");
    const std::string files = value_at(package, {"files"}).dump();
    if (RE2::PartialMatch(files, R"(\.whl)") && !RE2::PartialMatch(files, R"((linux\w*|-any)\.whl)"))
      packages.insert(package_of(package.at("name")));
  }
  for (const auto& [package, always] : always_needed) {
    if (!always) packages.insert(package);
  }
  return packages;
}

void add_poetry_package(const Toml& package, Offer& offer) {
  const Toml& markers = value_at(package, {"markers"});
  for (const std::string group : package.value("groups", Toml::array({"main"}))) {
    const std::string marker =
        markers.is_string() ? markers.get<std::string>() : text_at(markers, {group.c_str()});
    const std::string requirement = with_markers(poetry_requirement(package, offer.file), {marker});
    if (group == "main") {
      offer.add(requirement);
    } else {
      Extra& extra = offer.extra(Extra::Kind::group, group);
      extra.lines.push_back({requirement, offer.file, ", " + title_of(extra)});
    }
  }
}

Requirements poetry_lock_requirements(const fs::path& file, const ExtraNames& names) {
  const Toml lock = read_toml(file);
  Offer offer{.file = file};
  offer.always.python = versions_from_poetry(text_at(lock, {"metadata", "python-versions"}));
  Locked locked;
  for (const Toml& package : value_at(lock, {"package"})) {
    const std::string type = text_at(package, {"source", "type"});
    if (type.empty() || type == "legacy")
      locked[package_of(package.at("name"))].insert(text_at(package, {"version"}));
    if (type == "legacy") offer.add("--extra-index-url " + text_at(package, {"source", "url"}));
  }
  const std::set<std::string> doubtful = perhaps_for_other_machines(lock);
  for (const Toml& package : value_at(lock, {"package"})) {
    const std::string name = package_of(package.at("name"));
    const bool from_index = locked.contains(name);
    if (from_index && locked[name].size() > 1 && !package.contains("groups")) {
      if (is_under_test(name)) refuse_several(file, name, "poetry export");
      const std::string note = fmt::format("The lock has several versions of {}, so it is not pinned.", name);
      if (std::ranges::count(offer.always.notes, note) == 0) offer.always.notes.push_back(note);
    } else if (!from_index || is_under_test(name) || !doubtful.contains(name)) {
      add_poetry_package(package, offer);
    }
  }
  return holding_the_rest(requirements_with(offer, choose_extras(offer, names)), locked, file);
}

std::string pylock_requirement(const Toml& package, const fs::path& file) {
  const std::string name = package.at("name");
  for (const char* kind : {"vcs", "directory", "archive"}) {
    const Toml& source = value_at(package, {kind});
    if (source.is_null()) continue;
    const std::string url = source.value("url", file_url(file.parent_path() / text_at(source, {"path"})));
    return name + " @ " +
           (source.contains("commit-id")
                ? git_url(url, source["commit-id"], text_at(source, {"subdirectory"}))
                : url);
  }
  return name + "==" + package.at("version").get<std::string>();
}

Requirements pylock_requirements(const fs::path& file, const ExtraNames& names) {
  const Toml lock = read_toml(file);
  Offer offer{.file = file};
  for (const Toml& package : value_at(lock, {"packages"})) {
    if (text_at(package, {"directory", "path"}) == ".") continue;  // the project itself
    std::string marker = text_at(package, {"marker"});
    for (const std::string group : value_at(lock, {"default-groups"})) {
      RE2::GlobalReplace(&marker, "[\"']" + RE2::QuoteMeta(group) + "[\"'] in dependency_groups",
                         "python_version >= '3'");
    }
    offer.add(with_markers(pylock_requirement(package, file), {marker}));
  }
  return requirements_with(offer, choose_extras(offer, names));
}

}  // namespace

Requirements read_uv_lock(const fs::path& file, const ExtraNames& names, const fs::path& scratch) {
  return reading_toml(file, [&] { return uv_lock_requirements(file, names, scratch); });
}

Requirements read_poetry_lock(const fs::path& file, const ExtraNames& names) {
  return reading_toml(file, [&] { return poetry_lock_requirements(file, names); });
}

Requirements read_pylock(const fs::path& file, const ExtraNames& names) {
  return reading_toml(file, [&] { return pylock_requirements(file, names); });
}

}  // namespace tunefork
