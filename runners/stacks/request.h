// What the user means by --stack.
#pragma once

#include <string>
#include <vector>

#include "records/files.h"
#include "records/waiver.h"

namespace tunefork {

// Exactly one of `python`, `requirements` and `pins` is set.
struct StackRequest {
  std::string name;
  std::string argument;
  fs::path python;  // of an environment that exists
  fs::path requirements;
  std::vector<std::string> pins;
  std::vector<Waiver> waivers;
};

// An empty argument is the default stack. Installs nothing. Throws BadInput for what names no stack.
StackRequest parse_stack_argument(const std::string& argument);

// The package that a pin is about, normalised as the package index does.
std::string package_of(const std::string& pin);

}  // namespace tunefork
