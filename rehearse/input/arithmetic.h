// The shell's integer arithmetic: + - * / % **, comparisons, and parentheses.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

namespace tunefork {

using NumberOf = std::function<std::optional<std::int64_t>(const std::string& variable)>;

// Nothing for anything else, and for a division by zero, an overflow, or a variable that has no number.
std::optional<std::int64_t> evaluate(std::string_view expression, const NumberOf& number_of);

}  // namespace tunefork
