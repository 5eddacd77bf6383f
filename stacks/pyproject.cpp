#include "stacks/pyproject.h"

#include <fmt/ranges.h>
#include <re2/re2.h>

#include <algorithm>

#include "base/errors.h"
#include "base/process.h"
#include "stacks/poetry.h"
#include "stacks/uv_project.h"

namespace tunefork {
namespace {

// Where a table pins a library under test, as "transformers==4.45.2" or as transformers = "4.45.2".
std::string table_with_pin(const Toml& value, const std::string& path) {
  if (value.is_string()) {
    const std::string text = value;
    const bool pins = is_under_test(package_of(text)) && RE2::PartialMatch(versions_in(text), "^[=<>~!@]");
    return pins ? path : "";
  }
  if (!value.is_structured()) return "";
  for (const auto& [key, inner] : value.items()) {
    const bool has_version = inner.is_string() ? RE2::PartialMatch(inner.get<std::string>(), R"(^[=<>~!^\d])")
                                               : inner.contains("version") || inner.contains("git");
    std::string below = fmt::format("{}.{}", path, key);
    if (has_version && (is_under_test(package_of(key)) || key == "pytorch")) return below;
    if (std::string found = table_with_pin(inner, value.is_array() ? path : below); !found.empty())
      return found;
  }
  return "";
}

class ProjectFile {
 public:
  explicit ProjectFile(const fs::path& file) : offer{.file = file}, toml_(read_toml(file)) {
    add_dependencies();
    add_groups();
    add_poetry_tables(toml_, offer);
    add_uv_settings();
  }

  bool says_nothing() const {
    return offer.always.wanted.empty() && offer.extras.empty() && !is_built("dependencies") &&
           !project().contains("dependencies");
  }

  // Whether only the project's build can tell the field.
  bool is_built(const char* field) const {
    return std::ranges::count(value_at(project(), {"dynamic"}), Toml(field)) > 0 &&
           value_at(toml_, {"tool", "setuptools", "dynamic", field}).is_null() &&
           value_at(toml_, {"tool", "poetry", "dependencies"}).is_null();
  }

  // Takes the user's word for the extras that only the build knows. uv refuses one that it does not have.
  void add_built_extras(const std::vector<std::string>& names) {
    for (const std::string& name : names) {
      if (is_built("optional-dependencies") &&
          std::ranges::count(offer.extras, package_of(name), &Extra::name) == 0)
        offer.extra(Extra::Kind::extra, name);
    }
  }

  // Where it pins a library under test in a table that is not read. Empty if it does not.
  std::string unread_table() const {
    Toml rest = toml_;
    for (const char* key : {"build-system", "dependency-groups"}) rest.erase(key);
    for (const auto& [table, key] : {std::pair{"project", "dependencies"},
                                     {"project", "optional-dependencies"},
                                     {"project", "description"},
                                     {"tool", "poetry"},
                                     {"tool", "uv"}}) {
      if (rest[table].is_object()) rest[table].erase(key);
    }
    return table_with_pin(rest, "").erase(0, 1);
  }

  Project with(const std::vector<Extra>& chosen, const fs::path& scratch) const {
    Project read{requirements_with(offer, chosen)};
    const Toml& day = value_at(toml_, {"tool", "uv", "exclude-newer"});
    if (day.is_string()) read.options = {"--exclude-newer", day};
    // Poetry looks through all of its sources, as pip does.
    if (!value_at(toml_, {"tool", "poetry", "source"}).is_null())
      read.options = read.options + Arguments{"--index-strategy", "unsafe-best-match"};
    const bool builds_extras = is_built("optional-dependencies") && !chosen.empty();
    if (!is_built("dependencies") && !builds_extras && sources().is_null() && !is_in_uv_workspace(offer.file))
      return read;

    const fs::path file = uv_project_folder(offer.file, "pyproject.toml", scratch) / "pyproject.toml";
    if (!project().is_null()) read.files = {file};
    for (const Extra& extra : chosen) {
      if (extra.kind == Extra::Kind::extra && (builds_extras || !entry_of(extras(), extra.name).is_null()))
        read.options = read.options + Arguments{"--extra", extra.name};
      const bool is_uv_dev =
          extra.name == "dev" && !value_at(toml_, {"tool", "uv", "dev-dependencies"}).is_null();
      if (extra.kind == Extra::Kind::group && (is_uv_dev || !entry_of(groups(), extra.name).is_null()))
        read.options = read.options + Arguments{"--group", fmt::format("{}:{}", file.string(), extra.name)};
    }
    return read;
  }

  Offer offer;

 private:
  const Toml& project() const { return value_at(toml_, {"project"}); }
  const Toml& extras() const { return value_at(project(), {"optional-dependencies"}); }
  const Toml& groups() const { return value_at(toml_, {"dependency-groups"}); }
  const Toml& sources() const { return value_at(toml_, {"tool", "uv", "sources"}); }

  // The entry of that name, in any spelling.
  static Toml entry_of(const Toml& table, const std::string& name) {
    for (const auto& [key, value] : table.items()) {
      if (package_of(key) == package_of(name)) return value;
    }
    return nullptr;
  }

  Line line_of(std::string text, const std::string& where) const {
    RE2::GlobalReplace(&text, R"(^\s+|\s+$|\n)", "");
    // Hatch's and PDM's words for the project's folder.
    RE2::GlobalReplace(&text, R"(\{root:uri\}|file:///\$\{PROJECT_ROOT\})",
                       file_url(offer.file.parent_path()));
    const Toml source = entry_of(sources(), package_of(text));
    if (source.is_null() || source.dump().find("\"index\":") != std::string::npos)
      return {text, offer.file, where};
    // uv takes the source, whatever its version.
    return {with_markers(package_of(text), {marker_in(text)}), offer.file, where + ", from tool.uv.sources"};
  }

  // Follows the groups that a list includes, and the project's own extras that it names.
  void expand(const Toml& list, const std::string& where, std::set<std::string>& seen, Lines& lines) const {
    const auto follow = [&](const Toml& table, const std::string& kind, const std::string& name) {
      const Toml included = entry_of(table, name);
      if (included.is_null())
        throw BadInput(fmt::format("{}{}: there is no {} '{}'", offer.file.string(), where, kind, name));
      const std::string title = fmt::format(", {} {}", kind, package_of(name));
      if (seen.insert(title).second) expand(included, title, seen, lines);
    };
    for (const Toml& entry : list) {
      if (entry.contains("include-group")) {
        follow(groups(), "group", entry["include-group"]);
        continue;
      }
      const Line line = line_of(entry, where);
      const std::string own = package_of(text_at(project(), {"name"}));
      if (own.empty() || package_of(line.text) != own) {
        lines.push_back(line);
        continue;
      }
      std::string names;
      RE2::PartialMatch(entry.get<std::string>(), R"(\[(.*?)\])", &names);
      std::ranges::replace(names, ',', ' ');
      const std::size_t start = lines.size();
      for (const std::string& name : words(names)) follow(extras(), "extra", name);
      for (std::size_t i = start; i < lines.size() && !marker_in(line.text).empty(); ++i) {
        std::string& text = lines[i].text;
        text = with_markers(text.substr(0, text.find(';')), {marker_in(text), marker_in(line.text)});
      }
    }
  }

  void add_list(const Toml& list, Extra& extra) const {
    std::set<std::string> seen{", " + title_of(extra)};
    expand(list, ", " + title_of(extra), seen, extra.lines);
  }

  // setuptools' dependencies = {file = [...]}
  void add_files(const Toml& table, Lines& lines) const {
    for (const std::string name : value_at(table, {"file"})) {
      const fs::path file = offer.file.parent_path() / name;
      std::ranges::copy(flattened(read_text(file), file).wanted, std::back_inserter(lines));
    }
  }

  void add_dependencies() {
    std::set<std::string> seen;
    Lines lines;
    expand(value_at(project(), {"dependencies"}), "", seen, lines);
    const Toml& dynamic = value_at(toml_, {"tool", "setuptools", "dynamic"});
    add_files(value_at(dynamic, {"dependencies"}), lines);
    offer.always.wanted = lines;
    for (const auto& [name, list] : extras().items()) add_list(list, offer.extra(Extra::Kind::extra, name));
    for (const auto& [name, table] : value_at(dynamic, {"optional-dependencies"}).items())
      add_files(table, offer.extra(Extra::Kind::extra, name).lines);
  }

  void add_groups() {
    for (const auto& [name, list] : groups().items()) add_list(list, offer.extra(Extra::Kind::group, name));
    const Toml& dev = value_at(toml_, {"tool", "uv", "dev-dependencies"});
    if (!dev.is_null()) add_list(dev, offer.extra(Extra::Kind::group, "dev"));
  }

  void add_uv_settings() {
    const Toml& uv = value_at(toml_, {"tool", "uv"});
    for (const std::string text : value_at(uv, {"constraint-dependencies"}))
      offer.always.constraints.push_back({text, offer.file, ", constraint-dependencies"});
    for (const Toml& entry : value_at(uv, {"override-dependencies"})) {
      // A table overrides only what one other package requires.
      if (entry.is_string()) offer.always.overrides.push_back({entry, offer.file, ", override-dependencies"});
    }
    offer.add_conflicts(value_at(uv, {"conflicts"}));
  }

  Toml toml_;
};

}  // namespace

Project read_project(const fs::path& file, const ExtraNames& names, const fs::path& scratch) {
  return reading_toml(file, [&] {
    ProjectFile project(file);
    if (names) project.add_built_extras(*names);
    const std::string unread = project.unread_table();
    if (!unread.empty() && (!names || project.says_nothing())) {
      throw BadInput(fmt::format(
          "{0} has pins in {1}, which tunefork does not read. Give the environment that was made from it, or "
          "that environment's 'pip freeze'.{2}",
          file.string(), unread,
          project.says_nothing()
              ? ""
              : fmt::format(" To test the rest without them, write '{}[]'", file.string())));
    }
    if (!names && project.is_built("optional-dependencies")) {
      throw BadInput(
          fmt::format("{0} has extras that only its build knows, so tunefork cannot tell which hold pins. "
                      "Choose, as in '{0}[NAME,...]', or write '{0}[]' for none",
                      file.string()));
    }
    // As with an empty file: it must not stand for the newest of everything.
    if (project.says_nothing())
      throw BadInput(fmt::format("{} has no 'dependencies', extras or dependency groups", file.string()));
    const std::vector<Extra> chosen = choose_extras(project.offer, names);
    Project read = project.with(chosen, scratch);
    if (!names) {
      const Lines limits = limits_of_the_rest(project.offer, chosen);
      std::ranges::copy(limits, std::back_inserter(read.requirements.constraints));
      read.requirements.leaves_pins = !limits.empty();
      if (!limits.empty())
        read.requirements.choice += " The pins of the others still hold for the packages that are installed.";
    }
    if (!unread.empty())
      read.requirements.notes.push_back(
          fmt::format("{} has pins in {}, which were not read.", file.filename().string(), unread));
    return read;
  });
}

Lines optional_lines(const fs::path& file) {
  return reading_toml(file, [&] {
    const Offer offer = ProjectFile(file).offer;
    Lines lines = offer.always.constraints;
    std::ranges::copy(offer.always.overrides, std::back_inserter(lines));
    for (const Extra& extra : offer.extras) std::ranges::copy(extra.lines, std::back_inserter(lines));
    return lines;
  });
}

}  // namespace tunefork
