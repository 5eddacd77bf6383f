// What a recipe resolves to today, before anything is installed.
#pragma once

#include "stacks/recipe.h"

namespace tunefork {

struct Resolution {
  std::string python;   // "3.12"; empty leaves it open
  Releases wanted;      // what the recipe itself names
  Releases needed;      // for a file: with dependencies
  Releases all;         // for a file: with companions and dependencies
  Arguments options;    // for uv: the companions that a file lacks are of the time of its transformers
  CondaPackages conda;  // the recipe's, or their nearest that solve
  std::string conda_plan;
  std::vector<std::string> notes;
  std::vector<std::string> late;  // for GPUs: left out of the above, to be built once torch is installed
};

// With the dependencies, if they were resolved.
inline const Releases& releases_of(const Resolution& resolution) {
  return resolution.all.empty() ? resolution.wanted : resolution.all;
}

// `whole` also resolves the dependencies. Throws as `resolve` does.
Resolution resolve_recipe(const Recipe& recipe, bool whole, bool for_gpus);

// The recipe as arguments of `uv pip compile`, without the packages that compile CUDA kernels.
Arguments query_of(const Recipe& recipe);

// Options for uv that take the index's own build for pins such as torch==2.5.1+cu126, and that keep torch at
// `kept_torch` if that is not empty.
Arguments with_plain_builds(const Recipe& recipe, const std::string& kept_torch = "");

// Options for uv that leave these packages out.
Arguments without(const Recipe& recipe, const std::vector<std::string>& packages);

// The dates after which unpinned packages are left out, in the order to try them, as options for uv. The last
// leaves none out.
std::vector<Arguments> cutoffs(const Recipe& recipe, const Releases& wanted);

// Releases from before 2025 depend on packages that have no wheels for Pythons after 3.11.
bool is_old(const Releases& wanted);

}  // namespace tunefork
