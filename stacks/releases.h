// A package's releases, as uv finds them on the user's own index.
#pragma once

#include <optional>

#include "stacks/recipe.h"

namespace tunefork {

// Every release between these two, oldest first: yanked ones too, and no pre-releases.
// Throws CannotJudge if the index does not answer.
std::vector<std::string> releases_between(const std::string& package, const std::string& older,
                                          const std::string& newer);

// The newest release of the package that the recipe and `range` allow, and that was there on `day` if that is
// not empty. Never a yanked one, unless the recipe pins it.
std::optional<Release> newest_allowed(const Recipe& recipe, const std::string& package,
                                      const std::string& range, const std::string& day = "");

bool is_yanked(const std::string& package, const std::string& version);

}  // namespace tunefork
