// The two kinds of exception that reach the user. A verdict is never an exception.
#pragma once

#include <stdexcept>

namespace tunefork {

// The user's arguments or files are wrong. Exit status 2.
struct BadInput : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Something that a verdict needs cannot be had. Exit status 125.
struct CannotJudge : std::runtime_error {
  using std::runtime_error::runtime_error;
};

}  // namespace tunefork
