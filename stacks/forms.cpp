#include "stacks/forms.h"

#include <fmt/ranges.h>
#include <re2/re2.h>

#include <algorithm>
#include <set>

#include "base/errors.h"
#include "base/process.h"
#include "stacks/pyproject.h"

namespace tunefork {
namespace {

struct UnreadForm {
  const char* sign;  // in its text
  const char* name;
  const char* instead;
};

constexpr std::array unread_forms{
    UnreadForm{R"(^lock_version = )", "PDM's lock file", "the requirements file that 'pdm export' writes"},
    UnreadForm{R"(^\[(dev-)?packages\]|"pipfile-spec")", "a file of Pipenv",
               "the requirements file that 'pipenv requirements' writes"},
    UnreadForm{R"(^\[(pypi-)?dependencies\]|^environments:)", "a file of pixi",
               "its environment, .pixi/envs/default"},
    UnreadForm{R"(^\s+content_hash:|^@EXPLICIT|^# \$ conda create --name)", "a list of conda's builds",
               "the environment, or the file that 'conda env export' writes"},
    UnreadForm{R"(^\[options[\].]|^(from|import) (setuptools|distutils))", "a build file of setuptools",
               "its folder, or 'FOLDER[EXTRA]'"}};

constexpr std::array build_files{"pyproject.toml", "setup.cfg", "setup.py"};

std::string text_of_any(const fs::path& file) { return fs::is_regular_file(file) ? read_text(file) : ""; }

std::string build_text(const fs::path& folder) {
  std::string text;
  for (const char* name : build_files) text += text_of_any(folder / name) + "\n";
  return text;
}

bool is_library_checkout(const fs::path& folder) {
  return std::ranges::any_of(libraries_under_test, [&](const char* library) {
    return fs::exists(folder / library / "__init__.py") ||
           fs::exists(folder / "src" / library / "__init__.py");
  });
}

// Whether the text keeps a library under test from its newest release, which a lower bound does not.
bool holds_a_library_back(const std::string& text) {
  static const RE2 pin(fmt::format(
      R"re((?im)(^|[\s"'])(pytorch|{})(\[[^\]]*\])?\s*(>=?\s*[\w.]+\s*,\s*)?(=\s*"?[=\d]|<|~=|!=|@))re",
      fmt::join(libraries_under_test, "|")));
  return RE2::PartialMatch(text, pin);
}

}  // namespace

Form form_of(const fs::path& file) {
  const std::string text = read_text(file);
  // As a failed `pip freeze` leaves it. It must not stand for the newest of everything.
  if (words(text).empty()) throw BadInput(fmt::format("{} is empty", file.string()));
  if (text.find('\0') != std::string::npos)
    throw BadInput(fmt::format("{} is neither a Python nor a requirements file", file.string()));
  const auto has = [&](const std::string& pattern) { return RE2::PartialMatch(text, "(?m)" + pattern); };
  const bool has_packages = has(R"(^\[\[package\]\])");
  if (has_packages && has(R"(^source = \{)")) return Form::uv_lock;
  if (has_packages && has("^python-versions = ")) return Form::poetry_lock;
  if (has(R"(^\[\[packages\]\])")) return Form::pylock;
  for (const UnreadForm& form : unread_forms) {
    if (has(form.sign))
      throw BadInput(fmt::format("{} is {}, which tunefork does not read; give {}", file.string(), form.name,
                                 form.instead));
  }
  if (has_packages) {
    throw BadInput(fmt::format(
        "{} is not uv's lock file, nor Poetry's; give its environment, or export it as requirements",
        file.string()));
  }
  const std::string name = file.filename();
  if (RE2::PartialMatch(name, R"((?i)\.toml$)") || has(R"(^\[(project[\].]|tool\.|dependency-groups\]))"))
    return Form::project;
  const auto has_key = [&](const char* key) {
    return has(fmt::format(R"(^\s*["']?{0}["']?\s*:|^[^#\n]*[{{,]\s*"{0}"\s*:)", key));
  };
  if (has_key("dependencies")) return Form::conda;
  return has_key("pins") || RE2::PartialMatch(name, R"((?i)\.ya?ml$)") ? Form::pins : Form::requirements;
}

bool is_own_project(const fs::path& folder) {
  return !is_library_checkout(folder) &&
         RE2::PartialMatch(text_of_any(folder / "pyproject.toml"),
                           R"((?m)^\[(project[\].]|tool\.poetry|dependency-groups\]))");
}

void refuse_unread_pins(const fs::path& folder) {
  if (is_library_checkout(folder)) return;
  const std::string build = build_text(folder);
  std::set<std::string> choices;
  for (const fs::path& lock : locks_in(folder)) choices.insert(lock);
  for (const fs::path& file : fs::directory_iterator(folder)) {
    const std::string name = file.filename();
    if (RE2::FullMatch(name, R"((requirements|constraints).*\.(txt|in)|environment.*\.ya?ml|Pipfile)") &&
        build.find(name) == std::string::npos && holds_a_library_back(text_of_any(file)))
      choices.insert(file);
  }
  const fs::path project = folder / "pyproject.toml";
  if (is_own_project(folder) && std::ranges::any_of(optional_lines(project), [](const Line& line) {
        return holds_a_library_back(line.text);
      }))
    choices.insert(project);
  if (build.find("extras_require") != std::string::npos && holds_a_library_back(build))
    choices.insert(folder.string() + "[EXTRA]");
  if (choices.empty()) return;
  throw BadInput(
      fmt::format("{0} has pins that installing it as a package would not read. Give '{1}' to test "
                  "them, or '{0}[]' to install the package without them",
                  folder.string(), fmt::join(choices, "' or '")));
}

void refuse_unknown_extras(const fs::path& folder, const std::vector<std::string>& extras) {
  const std::string build = build_text(folder);
  for (std::string name : extras) {
    const std::string given = name;
    RE2::GlobalReplace(&name, "[-_.]", "[-_.]");
    if (!RE2::PartialMatch(build, fmt::format(R"((?im)["']{0}["']|(^|[\s.,({{]){0}\s*=)", name)))
      throw BadInput(fmt::format("{} has no extra '{}'", folder.string(), given));
  }
}

std::vector<fs::path> locks_in(const fs::path& folder) {
  std::vector<fs::path> locks;
  for (const char* name :
       {"uv.lock", "poetry.lock", "pylock.toml", "pdm.lock", "pixi.lock", "Pipfile.lock"}) {
    if (fs::exists(folder / name)) locks.push_back(folder / name);
  }
  return locks;
}

}  // namespace tunefork
