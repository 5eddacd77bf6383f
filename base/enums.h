// The values of an enum, and the names that files and ids give them.
#pragma once

#include <algorithm>
#include <magic_enum/magic_enum.hpp>
#include <string>

#include "base/errors.h"

namespace tunefork {

// In the order of their declaration.
template <class Enum>
constexpr auto every() {
  return magic_enum::enum_values<Enum>();
}

// "not-tested" for not_tested.
template <class Enum>
std::string dashed(Enum value) {
  std::string text(magic_enum::enum_name(value));
  std::ranges::replace(text, '_', '-');
  return text;
}

// The value whose `name()` is `text`. Throws BadInput, which calls it `what`, if there is none.
template <class Enum>
Enum value_named(const std::string& text, const std::string& what) {
  for (const Enum value : every<Enum>()) {
    if (name(value) == text) return value;
  }
  throw BadInput("'" + text + "' is not " + what);
}

}  // namespace tunefork
