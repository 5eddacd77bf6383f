// What the user means by --stack.
#pragma once

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/files.h"
#include "records/waiver.h"

namespace tunefork {

// Triton is none, since torch chooses its release.
inline constexpr std::array libraries_under_test{
    "transformers", "accelerate",        "peft",       "deepspeed", "trl", "bitsandbytes",
    "liger-kernel", "cut-cross-entropy", "flash-attn", "torch"};
inline bool is_under_test(const std::string& package) {
  return std::ranges::count(libraries_under_test, package) > 0;
}

enum class Form {
  pins,
  environment,   // one that exists; `path` is its python
  requirements,  // also the output of pip freeze
  project,       // pyproject.toml
  uv_lock,
  poetry_lock,
  pylock,  // pylock.toml
  conda,   // environment.yml
};

// The extras and dependency groups of "pyproject.toml[train,dev]". Unset leaves the choice to tunefork.
using ExtraNames = std::optional<std::vector<std::string>>;

struct StackRequest {
  std::string name;
  std::string argument;
  Form form = Form::pins;
  fs::path path;
  std::vector<std::string> pins;  // beside a file, they narrow what it allows
  // Versions that all other packages keep, as far as the pins let them.
  std::map<std::string, std::string> held;
  std::vector<Waiver> waivers;
  ExtraNames extras;
};

// An empty argument is the default stack. Installs nothing. Throws BadInput for what names no stack, and
// for a file whose pins cannot all be read.
StackRequest parse_stack_argument(const std::string& argument);

}  // namespace tunefork
