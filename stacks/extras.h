// The optional parts of a project or a lock file, and which of them belong to the stack.
#pragma once

#include <set>

#include "stacks/request.h"
#include "stacks/requirements.h"
#include "stacks/toml.h"

namespace tunefork {

// An extra or a dependency group, with all that it includes.
struct Extra {
  enum class Kind { extra, group };

  Kind kind;
  std::string name;  // normalised, as a package's is
  Lines lines;
};

// All that a file offers.
struct Offer {
  fs::path file;
  Requirements always;
  std::vector<Extra> extras;
  std::vector<std::set<std::string>> conflicts;  // names that the file says cannot be installed together

  // The one of that kind and name, which is added if it is new.
  Extra& extra(Extra::Kind kind, const std::string& name);
  // Adds a requirement to the extras and groups that its marker names, or else to what is always there.
  void add(const std::string& requirement);
  // uv's `conflicts`, of a project or of its lock.
  void add_conflicts(const Toml& list);
};

// Those that are named or, without names, all that name a library under test. Throws BadInput, saying how to
// choose, for an unknown name, and if tunefork would have to choose between two pins of such a library.
std::vector<Extra> choose_extras(const Offer& offer, const ExtraNames& names);

// What is always there together with the chosen, with no marker that names an extra or a group left in it.
Requirements requirements_with(const Offer& offer, const std::vector<Extra>& chosen);

// The versions that the extras which were not chosen set for packages, as constraints. uv and Poetry resolve
// all extras and groups together, so these hold for whatever gets installed, unless their extra is in a
// conflict.
Lines limits_of_the_rest(const Offer& offer, const std::vector<Extra>& chosen);

// "extra train"
std::string title_of(const Extra& extra);

}  // namespace tunefork
