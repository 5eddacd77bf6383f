#include "stacks/request.h"

#include <fmt/ranges.h>
#include <re2/re2.h>
#include <unistd.h>

#include <algorithm>
#include <set>

#include "base/errors.h"
#include "base/places.h"
#include "base/process.h"
#include "stacks/forms.h"
#include "stacks/recipe.h"
#include "stacks/requirements.h"
#include "stacks/stack_file.h"

namespace tunefork {
namespace {

constexpr const char* comparisons = "=<>!~";

bool is_one_of(char c, std::string_view set) { return set.find(c) != std::string_view::npos; }

bool is_checkout(const fs::path& folder) {
  std::error_code ignored;
  return fs::exists(folder / "setup.py", ignored) || fs::exists(folder / "pyproject.toml", ignored);
}

bool is_address(const std::string& pin) { return pin.find("://") != std::string::npos; }

struct Chosen {
  std::string path;
  ExtraNames extras;
};

// "path[train, dev]", or a path alone.
Chosen with_extras(const std::string& text) {
  std::error_code ignored;
  std::string path;
  std::string names;
  if (fs::exists(text, ignored) || !RE2::FullMatch(text, R"((.+)\[([\w.,\s-]*)\])", &path, &names))
    return {text};
  std::ranges::replace(names, ',', ' ');
  return {path, words(names)};
}

std::string checkout_pin(const fs::path& folder, const ExtraNames& extras) {
  if (!extras) refuse_unread_pins(folder);
  if (!extras || extras->empty()) return file_url(folder);
  refuse_unknown_extras(folder, *extras);
  return fmt::format("{}[{}]", file_url(folder), fmt::join(*extras, ","));
}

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
    const auto [path, extras] = with_extras(pin);
    if (RE2::PartialMatch(path, "^[./]|/$") && is_checkout(path)) pin = checkout_pin(path, extras);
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
    // The index has packages of such names, which would be installed in place of the file's pins.
    if (RE2::FullMatch(pin, R"((?i)[\w./-]+\.(txt|in|toml|lock|yml)(\[.*\])?)"))
      throw BadInput(fmt::format("'{}' is a file, and a stack is one file or pins, not both", pin));
    const bool lone_version = RE2::FullMatch(pin, R"([\d.]+)");
    if (package_of(pin).empty() || lone_version || lone_equals || is_one_of(pin.back(), comparisons)) {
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

StackRequest from_file(const fs::path& path, const std::string& argument, const ExtraNames& extras) {
  const Form form = form_of(path);
  if (extras && (form == Form::pins || form == Form::requirements || form == Form::conda))
    throw BadInput(
        fmt::format("{} has no extras or groups to choose; give it without brackets", path.string()));
  if (form == Form::pins) return from_stack_file(path, argument);
  StackRequest request{.name = path.filename(),
                       .argument = argument,
                       .form = form,
                       .path = fs::absolute(path),
                       .extras = extras};
  if (extras) request.name += fmt::format("[{}]", fmt::join(*extras, ","));
  // At once, so that no other stack of the command runs for nothing.
  write_recipe(request, false, ScratchFolder().path());
  return request;
}

StackRequest from_checkout(const fs::path& folder, const std::string& argument, const ExtraNames& extras) {
  if (extras && !extras->empty() && is_own_project(folder))
    return from_file(folder / "pyproject.toml", argument, extras);
  return {.name = fs::weakly_canonical(folder).filename(),
          .argument = argument,
          .pins = {checkout_pin(folder, extras)}};
}

StackRequest from_path(const fs::path& path, const std::string& argument, const ExtraNames& extras) {
  if (fs::is_directory(path)) {
    for (const char* program : {"bin/python", "bin/python3"}) {
      if (!extras && fs::exists(path / program)) return from_python(path / program, argument);
    }
    if (is_checkout(path)) return from_checkout(path, argument, extras);
    throw BadInput(fmt::format(
        "{} is no Python environment, as it has no bin/python, and no checkout of a package", argument));
  }
  if (!extras && path.filename().string().starts_with("python") && access(path.c_str(), X_OK) == 0)
    return from_python(path, argument);
  return from_file(path, argument, extras);
}

}  // namespace

StackRequest parse_stack_argument(const std::string& argument) {
  if (argument.empty() || argument == "default")
    return from_stack_file(resource("fixtures/stacks/default.yml"), "");
  std::error_code ignored;
  if (const auto [path, extras] = with_extras(argument); fs::exists(path, ignored))
    return from_path(path, argument, extras);
  if (argument.starts_with("~/"))
    throw BadInput(fmt::format("the shell did not expand '{}'; write $HOME in place of ~", argument));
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
