// Poetry's way to write dependencies, in pip's terms.
#pragma once

#include "stacks/extras.h"
#include "stacks/toml.h"

namespace tunefork {

// ">=4.45,<5" for "^4.45". Alternatives stay joined by "||", which pip does not read. Throws BadInput for
// what is no constraint.
std::string versions_from_poetry(const std::string& constraint);

// Adds what [tool.poetry] says to an offer that has what [project] says.
void add_poetry_tables(const Toml& project, Offer& offer);

// A repository as pip names it. `revision` and `subdirectory` may be empty.
std::string git_url(std::string repository, const std::string& revision, const std::string& subdirectory);

// The requirement, under all of these markers that are not empty.
std::string with_markers(const std::string& requirement, std::vector<std::string> markers);

}  // namespace tunefork
