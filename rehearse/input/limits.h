// What rehearse refuses to read. docs/rehearse.md states the same figures.
#pragma once

#include <cstddef>

#include "base/files.h"

namespace tunefork {

inline constexpr std::size_t longest_input = 1 << 20;  // a script, a config, or a word after expansion
inline constexpr int deepest_nesting = 32;
inline constexpr int most_settings = 10'000;  // also of a script's commands
inline constexpr std::size_t longest_row = 16 << 20;

// As read_text. Throws BadInput for a file that is too long, or is not text.
std::string read_input(const fs::path& path);

}  // namespace tunefork
