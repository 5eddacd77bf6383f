#include "rehearse/input/arithmetic.h"

#include <re2/re2.h>

#include <array>
#include <vector>

namespace tunefork {
namespace {

struct NoValue {};

constexpr int deepest = 64;

// Loosest first. Within a level, an operator comes before any that it starts with.
const std::array<std::vector<std::string_view>, 5> levels{
    {{"==", "!="}, {"<=", ">=", "<", ">"}, {"+", "-"}, {"*", "/", "%"}, {"**"}}};

std::int64_t apply(std::string_view operation, std::int64_t left, std::int64_t right) {
  std::int64_t result = 1;
  bool overflows = false;
  if (operation == "+") {
    overflows = __builtin_add_overflow(left, right, &result);
  } else if (operation == "-") {
    overflows = __builtin_sub_overflow(left, right, &result);
  } else if (operation == "*") {
    overflows = __builtin_mul_overflow(left, right, &result);
  } else if (operation == "**") {
    overflows = right < 0 || right > deepest;
    for (int i = 0; i < right && !overflows; ++i) overflows = __builtin_mul_overflow(result, left, &result);
  } else if (operation == "/" || operation == "%") {
    overflows = right == 0 || (left == INT64_MIN && right == -1);
    if (!overflows) result = operation == "/" ? left / right : left % right;
  } else {
    const char sign = left < right ? '<' : left > right ? '>' : '=';
    result = (operation == "!=" ? sign != '=' : operation.find(sign) != std::string_view::npos) ? 1 : 0;
  }
  if (overflows) throw NoValue();
  return result;
}

class Evaluation {
 public:
  Evaluation(std::string_view text, const NumberOf& number_of) : rest_(text), number_of_(number_of) {}

  std::int64_t whole() {
    const std::int64_t value = at_level(0, 0);
    if (!RE2::FullMatch(rest_, R"(\s*)")) throw NoValue();
    return value;
  }

 private:
  bool take(std::string_view token) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\n"), rest_.size()));
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  std::int64_t at_level(std::size_t level, int depth) {
    if (depth > deepest) throw NoValue();
    if (level == levels.size()) return operand(depth);
    std::int64_t value = at_level(level + 1, depth);
    for (bool more = true; more;) {
      more = false;
      for (const std::string_view operation : levels.at(level)) {
        if (!take(operation)) continue;
        value = apply(operation, value,
                      operation == "**" ? at_level(level, depth + 1) : at_level(level + 1, depth));
        more = true;
        break;
      }
    }
    return value;
  }

  std::int64_t operand(int depth) {
    if (depth > deepest) throw NoValue();
    if (take("-")) return apply("-", 0, operand(depth + 1));
    if (take("+")) return operand(depth + 1);
    if (take("(")) {
      const std::int64_t value = at_level(0, depth + 1);
      if (!take(")")) throw NoValue();
      return value;
    }
    static const RE2 number(R"((\d\w*))");
    static const RE2 variable(R"((\w+))");
    if (std::int64_t value = 0; RE2::Consume(&rest_, number, RE2::CRadix(&value))) return value;
    std::string name;
    const auto value = RE2::Consume(&rest_, variable, &name) ? number_of_(name) : std::nullopt;
    if (!value) throw NoValue();
    return *value;
  }

  std::string_view rest_;
  const NumberOf& number_of_;
};

}  // namespace

std::optional<std::int64_t> evaluate(std::string_view expression, const NumberOf& number_of) try {
  return Evaluation(expression, number_of).whole();
} catch (const NoValue&) {
  return std::nullopt;
}

}  // namespace tunefork
