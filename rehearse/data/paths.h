// From the ways in which people name data to the files on this machine.
#pragma once

#include <string>
#include <vector>

#include "base/files.h"

namespace tunefork {

// The file or folder of that name, or else the files that fit it as a glob, in the first of `folders` that
// has any. `**` crosses folders. As in `datasets`, a glob passes over README.md and the like.
std::vector<fs::path> paths_matching(const std::string& pattern, const std::vector<fs::path>& folders);

// The names in a setting that lists them with commas or spaces. A path that exists stays whole.
std::vector<std::string> names_listed(std::string value, const std::vector<fs::path>& folders);

// The files below the folder that could hold rows, in order.
std::vector<fs::path> data_files_in(const fs::path& folder);

}  // namespace tunefork
