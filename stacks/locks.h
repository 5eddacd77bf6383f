// Lock files. Each function throws BadInput if the file is malformed, and as choose_extras does.
#pragma once

#include "stacks/extras.h"

namespace tunefork {

// uv exports it, from a copy in `scratch` if need be.
Requirements read_uv_lock(const fs::path& file, const ExtraNames& names, const fs::path& scratch);

Requirements read_poetry_lock(const fs::path& file, const ExtraNames& names);

// pylock.toml, of PEP 751.
Requirements read_pylock(const fs::path& file, const ExtraNames& names);

}  // namespace tunefork
