#include "stacks/uv_project.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>

#include "base/errors.h"
#include "stacks/request.h"
#include "stacks/requirements.h"
#include "stacks/toml.h"

namespace tunefork {
namespace {

// The settings that uv finds from a folder, which are those of the nearest file that has any. Null unless
// they match `pattern`, so that most folders cost no parsing.
Toml uv_settings_from(fs::path folder, const char* pattern) try {
  for (;; folder = folder.parent_path()) {
    for (const std::string name : {"uv.toml", "pyproject.toml"}) {
      std::error_code ignored;
      if (!fs::exists(folder / name, ignored)) continue;
      const std::string text = read_text(folder / name);
      if (name != "uv.toml" && text.find("[tool.uv") == std::string::npos) continue;
      if (!RE2::PartialMatch(text, pattern)) return nullptr;
      const Toml file = read_toml(folder / name);
      return name == "uv.toml" ? file : value_at(file, {"tool", "uv"});
    }
    if (folder == folder.parent_path()) return nullptr;
  }
} catch (const BadInput&) {
  return nullptr;  // uv passes over such a file, or says what is wrong with it
}

bool changes_pins(const Toml& settings) {
  for (const char* key : {"override-dependencies", "constraint-dependencies", "exclude-dependencies"}) {
    for (const Toml& entry : value_at(settings, {key})) {
      if (entry.is_string() && is_under_test(package_of(entry))) return true;
    }
  }
  return false;
}

}  // namespace

fs::path uv_project_folder(const fs::path& file, const char* usual_name, const fs::path& scratch) {
  fs::path folder = file.parent_path();
  const fs::path project = usual_name == std::string("uv.lock") ? folder / "pyproject.toml" : file;
  const auto is_plain = [](const fs::path& path) {
    std::string bytes = read_file(path);
    std::erase(bytes, '\r');
    return bytes == read_text(path);
  };
  if (file.filename() == usual_name && fs::exists(project) && is_plain(file) && is_plain(project))
    return folder;

  fs::path copy = scratch / "project";
  const std::string text = read_text(file);
  write_file(copy / usual_name, text);
  if (project != file) {
    // With --frozen, uv takes no more than the project's name from this file.
    std::string name = "project";
    RE2::PartialMatch(
        text, R"re(name = "([^"]+)"\n(?:version = .*\n)?source = \{ (?:virtual|editable) = "\." \})re",
        &name);
    write_file(copy / "pyproject.toml", fmt::format("[project]\nname = \"{}\"\nversion = \"0\"\n", name));
  }
  for (const fs::path& neighbour : fs::directory_iterator(folder)) {
    if (!fs::exists(copy / neighbour.filename())) fs::create_symlink(neighbour, copy / neighbour.filename());
  }
  return copy;
}

bool is_in_uv_workspace(const fs::path& project) {
  return uv_settings_from(project.parent_path().parent_path(), "workspace").contains("workspace");
}

Arguments without_working_folder_pins(const fs::path& scratch) {
  const Toml settings = uv_settings_from(fs::current_path(), "(override|constraint|exclude)-dependencies");
  if (!changes_pins(settings)) return {};
  write_file(scratch / "uv.toml", "");
  Arguments options{"--project", scratch};
  for (const Toml& index : value_at(settings, {"index"})) {
    if (value_at(index, {"explicit"}) == true) continue;
    const std::string name = text_at(index, {"name"});  // uv finds the credentials by it
    options.insert(options.end(), {value_at(index, {"default"}) == true ? "--default-index" : "--index",
                                   (name.empty() ? "" : name + "=") + text_at(index, {"url"})});
  }
  return options;
}

}  // namespace tunefork
