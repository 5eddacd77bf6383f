#include "runners/stacks/request.h"

#include <fmt/format.h>
#include <re2/re2.h>
#include <unistd.h>

#include <algorithm>
#include <set>

#include "fixtures/stack_file.h"
#include "records/errors.h"
#include "records/places.h"
#include "runners/process.h"
#include "runners/stacks/requirements.h"

namespace tunefork {
namespace {

constexpr const char* comparisons = "=<>!~";

bool is_one_of(char c, std::string_view set) { return set.find(c) != std::string_view::npos; }

bool is_checkout(const fs::path& folder) {
  std::error_code ignored;
  return fs::exists(folder / "setup.py", ignored) || fs::exists(folder / "pyproject.toml", ignored);
}

bool is_address(const std::string& pin) { return pin.find("://") != std::string::npos; }

// "a == 1, b>=2, <3" is two pins, and so is "a @ git+https://host/a -e ./b".
std::vector<std::string> split_pins(const std::string& text) {
  std::vector<std::string> pins;
  for (const std::string& word : words(text)) {
    if (word == "-e") continue;  // every checkout is used in place
    if (!pins.empty() && (is_one_of(word.front(), "=<>!~@") || is_one_of(pins.back().back(), "=<>!~@"))) {
      pins.back() += word;
    } else {
      pins.push_back(word);
    }
  }
  for (std::string& pin : pins) {
    pin.erase(pin.find_last_not_of(',') + 1);
    if (RE2::PartialMatch(pin, "^[./]|/$") && is_checkout(pin)) pin = file_url(pin);
  }
  std::erase(pins, "");
  return pins;
}

void check_pins(const std::vector<std::string>& pins) {
  std::set<std::string> exact;
  for (const std::string& pin : pins) {
    if (is_address(pin)) continue;
    const std::size_t at = pin.find_first_of(comparisons);
    const bool lone_equals = at != std::string::npos && pin[at] == '=' && pin[at + 1] != '=';
    if (package_of(pin).empty() || lone_equals || is_one_of(pin.back(), comparisons)) {
      throw BadInput(fmt::format("'{}' is not a pin; write one as transformers==4.46.2", pin));
    }
    if (pin.find("==") != std::string::npos && !exact.insert(package_of(pin)).second) {
      throw BadInput(fmt::format("{} is pinned twice", package_of(pin)));
    }
  }
}

StackRequest from_stack_file(const fs::path& path, const std::string& argument) {
  StackFile file = read_stack_file(path);
  for (std::string& pin : file.pins) {
    if (RE2::PartialMatch(pin, "^[./]") && is_checkout(path.parent_path() / pin))
      pin = file_url(path.parent_path() / pin);
  }
  check_pins(file.pins);
  return {.name = file.name,
          .argument = argument,
          .pins = std::move(file.pins),
          .waivers = std::move(file.waivers)};
}

// The path is not resolved: a venv's python is a link, and its place is what makes it the venv's.
StackRequest from_python(const fs::path& python, const std::string& argument) {
  const fs::path path = fs::absolute(python).lexically_normal();
  return {.name = path.parent_path().parent_path().filename(),
          .argument = argument,
          .form = Form::environment,
          .path = path};
}

Form form_of(const fs::path& path, const std::string& text) {
  const auto has = [&](const char* pattern) { return RE2::PartialMatch(text, pattern); };
  const std::string name = path.filename();
  if (has(R"((?m)^\[\[package\]\])")) {
    if (has("(?m)^source = ")) return Form::lock;
    throw BadInput(fmt::format("{} is not uv's lock file; give its environment, or export it as requirements",
                               path.string()));
  }
  if (RE2::PartialMatch(name, R"((?i)\.toml$)") || has(R"((?m)^\[project\])")) {
    // As with an empty file: it must not stand for the newest of everything.
    if (has(R"((?m)^\s*(dependencies\s*=|dynamic\s*=)|^\[tool\.poetry\.dependencies\])"))
      return Form::project;
    throw BadInput(fmt::format("{} has no 'dependencies' under [project]", path.string()));
  }
  if (has(R"((?m)^\s*["']?dependencies["']?\s*:)")) return Form::conda;
  return RE2::PartialMatch(name, R"((?i)\.ya?ml$)") ? Form::pins : Form::requirements;
}

StackRequest from_path(const fs::path& path, const std::string& argument) {
  if (fs::is_directory(path)) {
    for (const char* program : {"bin/python", "bin/python3"}) {
      if (fs::exists(path / program)) return from_python(path / program, argument);
    }
    if (is_checkout(path))
      return {.name = fs::weakly_canonical(path).filename(), .argument = argument, .pins = {file_url(path)}};
    throw BadInput(fmt::format(
        "{} is no Python environment, as it has no bin/python, and no checkout of a package", argument));
  }
  if (path.filename().string().starts_with("python") && access(path.c_str(), X_OK) == 0)
    return from_python(path, argument);
  const std::string text = read_text(path);
  // As a failed `pip freeze` leaves it. It must not stand for the newest of everything.
  if (words(text).empty()) throw BadInput(fmt::format("{} is empty", argument));
  if (text.find('\0') != std::string::npos) {
    throw BadInput(fmt::format("{} is neither a Python nor a requirements file", argument));
  }
  const Form form = form_of(path, text);
  if (form == Form::pins) return from_stack_file(path, argument);
  if (form == Form::conda) read_environment_file(path);
  return {.name = path.filename(), .argument = argument, .form = form, .path = fs::absolute(path)};
}

}  // namespace

StackRequest parse_stack_argument(const std::string& argument) {
  if (argument.empty() || argument == "default")
    return from_stack_file(resource("fixtures/stacks/default.yml"), "");
  std::error_code ignored;
  if (fs::exists(argument, ignored)) return from_path(argument, argument);
  const std::vector<std::string> pins = split_pins(argument);
  if (argument.find_first_of(comparisons) == std::string::npos && std::ranges::none_of(pins, is_address)) {
    const auto python = argument.starts_with("python") ? find_on_path(argument) : std::nullopt;
    if (python) return from_python(*python, argument);
    throw BadInput(
        fmt::format("there is no file or folder '{}', and it is no list of pins such as "
                    "'transformers==4.46.2 accelerate==1.2.1'",
                    argument));
  }
  check_pins(pins);
  return {.name = argument, .argument = argument, .pins = pins};
}

}  // namespace tunefork
