// Every cause that a verdict can name. docs/causes.md tells more of each.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "records/job.h"

namespace tunefork {

struct Cause {
  std::string_view id;
  std::string_view words;
  Workaround workaround = Workaround::none;  // worth trying
};

std::span<const Cause> causes();
// Null if there is none of that id.
const Cause* find_cause(std::string_view id);

// As a user would write it.
std::string setting_of(Workaround workaround);

}  // namespace tunefork
