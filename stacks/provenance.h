// Ties a stack to the lines that its user wrote: in its notes, in errors, and after the install.
#pragma once

#include "stacks/resolution.h"

namespace tunefork {

// The notes of a stack from a file: which pins of the libraries under test were read and where, and which of
// those libraries the file leaves to tunefork. Throws BadInput if it leaves all of them.
std::vector<std::string> account_of(const StackRequest& request, const Recipe& recipe,
                                    const Resolution& resolution);

// Throws CannotJudge unless each library under test is installed at a version that its pins allow. One that
// is `left_out` may be absent.
void require_pins_installed(const Recipe& recipe, const Resolution& resolution, const fs::path& prefix,
                            const std::vector<std::string>& left_out);

// Inside a handler: throws the exception again, with the user's file and line where uv named the recipe's.
[[noreturn]] void rethrow_naming_sources(const Recipe& recipe);

}  // namespace tunefork
