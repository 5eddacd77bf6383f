// Stack files, waiver files and conda's environment files. docs/install.md and docs/gating.md give
// the formats.
#pragma once

#include <string>
#include <vector>

#include "base/files.h"
#include "records/waiver.h"

namespace tunefork {

struct StackFile {
  std::string name;
  std::vector<std::string> pins;
  std::vector<Waiver> waivers;
};

struct EnvironmentFile {
  std::vector<std::string> channels;
  std::vector<std::string> conda;
  std::vector<std::string> pip;  // the lines of its pip section
};

// All throw BadInput, naming the file, the line and what is wrong there.
StackFile read_stack_file(const fs::path& path);
EnvironmentFile read_environment_file(const fs::path& path);
std::vector<Waiver> read_waiver_file(const fs::path& path);

// What read_waiver_file reads, with one case a line.
std::string waiver_file_text(const std::vector<Waiver>& waivers);

}  // namespace tunefork
