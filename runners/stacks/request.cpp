#include "runners/stacks/request.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <set>

#include "fixtures/stack_file.h"
#include "records/errors.h"
#include "records/places.h"
#include "runners/process.h"

namespace tunefork {
namespace {

constexpr const char* comparisons = "=<>!~";

bool is_one_of(char c, std::string_view set) { return set.find(c) != std::string_view::npos; }

// "a == 1, b>=2, <3" is two pins.
std::vector<std::string> split_pins(const std::string& text) {
  std::vector<std::string> pins;
  for (const std::string& word : words(text)) {
    if (!pins.empty() &&
        (is_one_of(word.front(), comparisons) || is_one_of(pins.back().back(), comparisons))) {
      pins.back() += word;
    } else {
      pins.push_back(word);
    }
  }
  for (std::string& pin : pins) pin.erase(pin.find_last_not_of(',') + 1);
  return pins;
}

void check_pins(const std::vector<std::string>& pins) {
  std::set<std::string> exact;
  for (const std::string& pin : pins) {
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
  check_pins(file.pins);
  return {.name = file.name,
          .argument = argument,
          .pins = std::move(file.pins),
          .waivers = std::move(file.waivers)};
}

// The path is not resolved: a venv's python is a link, and its place is what makes it the venv's.
StackRequest from_python(const fs::path& python, const std::string& argument) {
  const fs::path path = fs::absolute(python).lexically_normal();
  return {.name = path.parent_path().parent_path().filename(), .argument = argument, .python = path};
}

StackRequest from_path(const fs::path& path, const std::string& argument) {
  if (fs::is_directory(path)) {
    for (const char* program : {"bin/python", "bin/python3"}) {
      if (fs::exists(path / program)) return from_python(path / program, argument);
    }
    throw BadInput(fmt::format("{} is no Python environment: it has no bin/python", argument));
  }
  std::string extension = path.extension();
  for (char& c : extension) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  if (extension == ".yml" || extension == ".yaml") return from_stack_file(path, argument);
  if (path.filename().string().starts_with("python") && access(path.c_str(), X_OK) == 0)
    return from_python(path, argument);
  if (extension == ".lock") {
    throw BadInput(
        fmt::format("{} is a lock file; give its environment, or the output of 'uv export'", argument));
  }
  const std::string text = read_text(path);
  // As a failed `pip freeze` leaves it. It must not stand for the newest of everything.
  if (words(text).empty()) throw BadInput(fmt::format("{} is empty", argument));
  if (text.find('\0') != std::string::npos) {
    throw BadInput(fmt::format("{} is neither a Python nor a requirements file", argument));
  }
  return {.name = path.filename(), .argument = argument, .requirements = fs::absolute(path)};
}

}  // namespace

std::string package_of(const std::string& pin) {
  std::string package;
  for (const unsigned char c : pin) {
    if (std::isalnum(c) == 0 && (package.empty() || !is_one_of(static_cast<char>(c), "-_."))) break;
    package += std::isalnum(c) != 0 ? static_cast<char>(std::tolower(c)) : '-';
  }
  return package;
}

StackRequest parse_stack_argument(const std::string& argument) {
  if (argument.empty() || argument == "default")
    return from_stack_file(resource("fixtures/stacks/default.yml"), "");
  std::error_code ignored;
  if (fs::exists(argument, ignored)) return from_path(argument, argument);
  if (argument.find_first_of(comparisons) == std::string::npos) {
    const auto python = argument.starts_with("python") ? find_on_path(argument) : std::nullopt;
    if (python) return from_python(*python, argument);
    throw BadInput(
        fmt::format("there is no file or folder '{}', and it is no list of pins such as "
                    "'transformers==4.46.2 accelerate==1.2.1'",
                    argument));
  }
  const std::vector<std::string> pins = split_pins(argument);
  check_pins(pins);
  return {.name = argument, .argument = argument, .pins = pins};
}

}  // namespace tunefork
