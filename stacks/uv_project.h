// What uv takes from the folders of projects.
#pragma once

#include "stacks/installers.h"

namespace tunefork {

// A folder in which uv finds the file as `usual_name`: pyproject.toml or uv.lock. uv reads TOML only as plain
// UTF-8 and under that name, so anything else is copied into `scratch`, beside links to its neighbours.
fs::path uv_project_folder(const fs::path& file, const char* usual_name, const fs::path& scratch);

// Whether a folder above this pyproject.toml is a workspace, whose sources it inherits.
bool is_in_uv_workspace(const fs::path& project);

// uv applies the overrides and constraints of the working folder's project to all that it installs, and so to
// both sides of a gate. These options keep it from that, and keep that project's indexes.
Arguments without_working_folder_pins(const fs::path& scratch);

}  // namespace tunefork
