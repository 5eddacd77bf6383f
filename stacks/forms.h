// What kind of file or folder a stack's path is. All of these throw BadInput rather than let a pin go unread.
#pragma once

#include "stacks/request.h"

namespace tunefork {

// By its contents. A stack file is `pins`. Throws for a kind that tunefork does not read, saying what to
// give.
Form form_of(const fs::path& file);

// Whether the folder has a pyproject.toml with dependencies, and is no checkout of a library under test.
bool is_own_project(const fs::path& folder);

// Throws if the folder, unless it is a library under test, has pins that installing it would pass over.
void refuse_unread_pins(const fs::path& folder);

// Throws for an extra that the checkout's build files do not mention, of which uv would only warn.
void refuse_unknown_extras(const fs::path& folder, const std::vector<std::string>& extras);

// The lock files beside a project.
std::vector<fs::path> locks_in(const fs::path& folder);

}  // namespace tunefork
