// pyproject.toml, in the standard's tables and in those of Poetry, uv and setuptools.
#pragma once

#include "stacks/extras.h"
#include "stacks/installers.h"

namespace tunefork {

struct Project {
  Requirements requirements;
  Arguments files;    // for uv, if it has to read the project too: for its sources, or to build it
  Arguments options;  // for uv
};

// May copy the file into `scratch`. Throws BadInput if it is malformed, if it pins a library under test in a
// table that tunefork does not read, and as choose_extras does.
Project read_project(const fs::path& file, const ExtraNames& names, const fs::path& scratch);

// The lines that installing the project itself would pass over: extras, groups, constraints and overrides.
Lines optional_lines(const fs::path& file);

}  // namespace tunefork
