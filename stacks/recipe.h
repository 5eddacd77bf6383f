// A stack request, in the terms of uv and the conda client.
#pragma once

#include "stacks/installers.h"
#include "stacks/request.h"
#include "stacks/requirements.h"

namespace tunefork {

struct Recipe {
  fs::path folder;                   // holds the files below, and any that an install adds
  Arguments wanted;                  // the files that say what the user asked for
  Arguments options;                 // for every call of uv
  fs::path companions;               // the libraries that every stack has
  std::string text;                  // all that was asked for
  std::vector<std::string> pythons;  // "3.12", in the order to try them; empty leaves it open
  bool dated = false;                // what is not pinned comes from the time of what is
  CondaPackages conda;               // those of an environment.yml
  std::vector<std::string> notes;

  fs::path source;                       // the user's file; empty for pins
  Requirements read;                     // from there, and from the pins
  Lines conda_lines;                     // the conda packages that are libraries under test, in pip's terms
  std::map<std::string, Lines> written;  // what each file of `folder` holds
};

// Throws BadInput if the request's file is malformed.
Recipe write_recipe(const StackRequest& request, bool for_gpus, const fs::path& folder);

// The Pythons that a stack may have, in the order to try them.
const std::vector<std::string>& all_pythons();

// A conda specification's package: "pytorch" of "pytorch::pytorch=2.5".
std::string conda_package_of(const std::string& specification);

// Whether the conda client, not uv, installs that package of the index.
bool comes_from_conda(const Recipe& recipe, const std::string& package);

}  // namespace tunefork
