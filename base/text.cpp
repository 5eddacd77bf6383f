#include "base/text.h"

#include <fmt/format.h>

#include <algorithm>

namespace tunefork {

std::string lowered(std::string text) {
  std::ranges::transform(text, text.begin(), [](unsigned char c) { return std::tolower(c); });
  return text;
}

std::string counted(std::int64_t count, const std::string& one, const std::string& many) {
  if (count == 1) return "1 " + one;
  return fmt::format("{} {}", count, many.empty() ? one + "s" : many);
}

std::string percent_encoded(std::string_view text) {
  std::string encoded;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    const bool plain = std::isalnum(byte) != 0 || std::string_view("/-_.@").find(c) != std::string_view::npos;
    encoded += plain ? std::string(1, c) : fmt::format("%{:02X}", byte);
  }
  return encoded;
}

}  // namespace tunefork
