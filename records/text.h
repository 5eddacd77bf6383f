// Small changes to text that several parts need.
#pragma once

#include <string>
#include <string_view>

namespace tunefork {

// ASCII letters in lower case.
std::string lowered(std::string text);

// For a path or a fragment in a URL: every byte but letters, digits and "/-_.@" as %XX.
std::string percent_encoded(std::string_view text);

}  // namespace tunefork
