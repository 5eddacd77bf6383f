// The two kinds of exception that reach the user. A verdict is never an exception.
#pragma once

#include <stdexcept>
#include <string_view>

namespace tunefork {

// The user's arguments or files are wrong. Exit status 2.
struct BadInput : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Something that a verdict needs cannot be had. Exit status 125.
struct CannotJudge : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Whether a library's error says that there was no room to write, which is nobody's defect.
inline bool is_about_a_full_disk(std::string_view message) {
  const auto says = [&](const char* phrase) { return message.find(phrase) != std::string_view::npos; };
  return says("No space left on device") || says("Disk quota exceeded") ||
         says("PytorchStreamWriter failed writing") || says("] . unexpected pos");
}

}  // namespace tunefork
