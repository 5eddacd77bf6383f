#include "base/versions.h"

#include <re2/re2.h>

#include <cstdint>
#include <tuple>
#include <vector>

namespace tunefork {

bool is_older(const std::string& version, const std::string& other) {
  const auto parts = [](const std::string& text) {
    std::vector<std::int64_t> numbers;
    absl::string_view rest = text;
    for (std::int64_t number = 0; RE2::Consume(&rest, R"(\.?(\d+))", &number);) numbers.push_back(number);
    while (!numbers.empty() && numbers.back() == 0) numbers.pop_back();
    std::string kind;
    std::int64_t count = 0;
    RE2::PartialMatch(rest, R"(^\.?(dev|a|b|rc|post)(\d+))", &kind, &count);
    constexpr std::array kinds{"dev", "a", "b", "rc", "", "post"};
    return std::tuple(numbers, std::ranges::find(kinds, kind) - kinds.begin(), count);
  };
  return parts(version) < parts(other);
}

}  // namespace tunefork
