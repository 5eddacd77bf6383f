#pragma once

#include <cstdio>
#include <string>

namespace tunefork {

// The text with each outcome's label in its colour, if the stream is a terminal and NO_COLOR is not set.
std::string coloured(std::string text, std::FILE* stream);

}  // namespace tunefork
