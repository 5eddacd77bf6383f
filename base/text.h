// Small changes to text that several parts need.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace tunefork {

// ASCII letters in lower case.
std::string lowered(std::string text);

// "1 row", "2 rows". `many` is for a noun that does not just take an s.
std::string counted(std::int64_t count, const std::string& one, const std::string& many = "");

// For a path or a fragment in a URL: every byte but letters, digits and "/-_.@" as %XX.
std::string percent_encoded(std::string_view text);

}  // namespace tunefork
