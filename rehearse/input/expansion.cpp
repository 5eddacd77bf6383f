#include "rehearse/input/expansion.h"

#include <fmt/ranges.h>
#include <re2/re2.h>

#include <algorithm>
#include <cstdlib>

#include "base/errors.h"
#include "rehearse/input/arithmetic.h"
#include "rehearse/input/limits.h"

namespace tunefork {
namespace {

constexpr char mark_opens = '\x01';
constexpr char mark_closes = '\x02';

// Just past whatever starts at `at`: a quotation, a substitution, an escape or one character.
std::size_t past(std::string_view text, std::size_t at, int depth, bool in_quotes = false) {
  if (depth > deepest_nesting)
    throw BadInput(fmt::format("quotes and brackets nest more than {} deep", deepest_nesting));
  const char first = text[at];
  if (first == '\\') return std::min(at + 2, text.size());
  const bool substitutes = first == '$' && at + 1 < text.size() &&
                           std::string_view("({[").find(text[at + 1]) != std::string_view::npos;
  const bool quotes = first == '"' || first == '`' || (first == '\'' && !in_quotes);
  if (!substitutes && !quotes && (first != '(' || in_quotes)) return at + 1;

  const char opener = text[substitutes ? at + 1 : at];
  const char closer = opener == '(' ? ')' : opener == '{' ? '}' : opener == '[' ? ']' : opener;
  for (std::size_t i = at + (substitutes ? 2 : 1); i < text.size();) {
    if (text[i] == closer) return i + 1;
    const bool comments =
        opener == '(' && text[i] == '#' && std::isspace(static_cast<unsigned char>(text[i - 1])) != 0;
    i = opener == '\'' ? i + 1 : comments ? text.find('\n', i) : past(text, i, depth + 1, opener == '"');
  }
  throw BadInput(fmt::format("a {} is never closed", opener));
}

class Expansion {
 public:
  Expansion(Variables& variables, bool split, int depth)
      : variables_(variables), split_(split), depth_(depth) {}

  Words of(std::string_view word) && {
    if (word.starts_with("~/")) word = tilde(word);
    add(word, false);
    if (started_ || !split_) fields_.push_back(field_);
    return std::move(fields_);
  }

 private:
  std::string_view tilde(std::string_view word) {
    append(joined(lookup("HOME").value_or(Words{"~"})));
    return word.substr(1);
  }

  void append(std::string_view text) {
    field_ += text;
    started_ = true;
    size_ += text.size();
    if (size_ > longest_input) throw BadInput(fmt::format("a word grows beyond {} bytes", longest_input));
  }

  void end_field() {
    if (started_) fields_.push_back(std::exchange(field_, {}));
    started_ = false;
  }

  void add(std::string_view text, bool in_quotes) {
    for (std::size_t at = 0; at < text.size();) {
      std::size_t end = past(text, at, depth_, in_quotes);
      const std::string_view part = text.substr(at, end - at);
      std::string name;
      if (std::string_view rest = text.substr(at);
          part == "$" && RE2::Consume(&rest, R"(\$([A-Za-z_]\w*|[\d@*#?$!]))", &name)) {
        end = text.size() - rest.size();
        substitute(name, in_quotes);
      } else {
        add_part(part, in_quotes);
      }
      at = end;
    }
  }

  void add_part(std::string_view part, bool in_quotes) {
    const auto inside = [&](std::size_t before, std::size_t after) {
      return part.substr(before, part.size() - before - after);
    };
    if (part.size() == 1 || part[0] == '(') return append(part);
    if (part == "\\\n") return;
    if (part[0] == '\\')
      return append(in_quotes && std::string_view("\"\\$`").find(part[1]) == std::string_view::npos
                        ? part
                        : part.substr(1));
    if (part[0] == '\'') return append(inside(1, 1));
    if (part[0] == '"') {
      if (!RE2::FullMatch(part, R"re("\$(@|\{(\w+\[@\]|@(:\d+)?)\})")re"))
        append("");  // an empty list leaves no field
      return add(inside(1, 1), true);
    }
    if (part.starts_with("${")) return substitute(inside(2, 1), in_quotes);
    if (part.starts_with("$((") && part.ends_with("))")) return append(arithmetic(inside(3, 2)));
    if (part.starts_with("$[")) return append(arithmetic(inside(2, 1)));
    const std::string_view command = inside(part[0] == '`' ? 1 : 2, 1);
    append(command.starts_with("expr ")
               ? arithmetic(command.substr(5))
               : unknown(fmt::format("it comes from running {}", command.substr(0, 60))));
  }

  std::string nested(std::string_view text) {
    return Expansion(variables_, false, depth_ + 1).of(text).front();
  }

  std::optional<Words> lookup(const std::string& name) const {
    const Words& parameters = variables_["@"];
    if (name == "#") return Words{std::to_string(parameters.size())};
    if (name == "*") return parameters;
    if (std::size_t index = 0; RE2::FullMatch(name, R"((\d+))", &index))
      return index >= 1 && index <= parameters.size() ? std::optional(Words{parameters[index - 1]})
                                                      : std::nullopt;
    if (variables_.contains(name)) return variables_.at(name);
    const char* inherited = std::getenv(name.c_str());
    return inherited == nullptr ? std::nullopt : std::optional(Words{inherited});
  }

  std::string arithmetic(std::string_view text) {
    // Bare parentheses would be taken as they stand.
    const std::string expression = nested(fmt::format("\"{}\"", text));
    if (why_unknown(expression)) return unknown(*why_unknown(expression));
    std::string reason =
        fmt::format("{} is beyond the arithmetic that tunefork reads", expression.substr(0, 60));
    std::string plain = expression;
    std::erase(plain, '\\');
    const auto value = evaluate(plain, [&](const std::string& name) -> std::optional<std::int64_t> {
      const std::string held = joined(lookup(name).value_or(Words{unknown("$" + name + " is not set")}));
      reason = why_unknown(held).value_or(reason);
      return evaluate(held, [](const std::string&) { return std::nullopt; });
    });
    return value ? std::to_string(*value) : unknown(reason);
  }

  // What ${NAME[INDEX]OPERATOR WORD} stands for.
  Words value_of(const std::string& name, const std::string& index, const std::string& operation,
                 const std::string& word) {
    std::optional<Words> value = lookup(name);
    if (value && name != "@" && name != "*" && index != "@" && index != "*") {
      const std::string place = index.empty() ? "0" : arithmetic(index);
      std::size_t number = 0;
      if (!RE2::FullMatch(place, R"((\d+))", &number))
        return {why_unknown(place) ? place : unknown("an index is no number")};
      value = number < value->size() ? std::optional(Words{(*value)[number]}) : std::nullopt;
    }
    const bool absent = !value || (operation.starts_with(':') && joined(*value).empty());
    if (operation.ends_with('+')) return {absent ? "" : nested(word)};
    if (absent && operation.ends_with('=')) return variables_[name] = {nested(word)};
    if (absent && operation.ends_with('-')) return {nested(word)};
    return absent ? Words{unknown("$" + name + " is not set")} : *value;
  }

  void substitute(std::string_view inside, bool in_quotes) {
    static const RE2 form(R"((?s)(\w+|[@*#])(?:\[([^\]]*)\])?(?:(:?[-=+?])(.*))?)");
    std::string name;
    std::string index;
    std::string operation;
    std::string word;
    if (RE2::FullMatch(inside, R"(#(\w+)\[[@*]\])", &name) && lookup(name))
      return append(std::to_string(lookup(name)->size()));
    if (std::size_t first = 0; RE2::FullMatch(inside, R"(@:(\d+))", &first) && first > 0) {
      const Words& all = variables_["@"];
      return add_values({all.begin() + std::min(first - 1, all.size()), all.end()}, in_quotes, true);
    }
    if (!RE2::FullMatch(inside, form, &name, &index, &operation, &word))
      return append(unknown(fmt::format("tunefork does not expand ${{{}}}", inside.substr(0, 60))));
    add_values(value_of(name, index, operation, word), in_quotes, name == "@" || index == "@");
  }

  void add_values(const Words& values, bool in_quotes, bool apart) {
    if (!split_ || (in_quotes && !apart)) return append(joined(values));
    for (const std::string& value : values) {
      if (&value != values.data()) end_field();
      if (in_quotes) append(value);
      for (const char c : in_quotes ? std::string() : value)
        c == ' ' || c == '\t' || c == '\n' ? end_field() : append({&c, 1});
    }
  }

  Variables& variables_;
  bool split_;
  int depth_;
  Words fields_;
  std::string field_;
  bool started_ = false;
  std::size_t size_ = 0;
};

}  // namespace

std::string joined(const Words& words) { return fmt::to_string(fmt::join(words, " ")); }

// In hex, so that the mark passes unchanged through another round of splitting and quoting.
std::string unknown(const std::string& reason) {
  std::string mark(1, mark_opens);
  for (const unsigned char c : shown(reason)) mark += fmt::format("{:02x}", c);
  return mark + mark_closes;
}

std::optional<std::string> why_unknown(const std::string& text) {
  const std::size_t start = text.find(mark_opens);
  if (start == std::string::npos) return std::nullopt;
  std::string reason;
  std::string_view rest = std::string_view(text).substr(start + 1);
  for (int code = 0; RE2::Consume(&rest, "([0-9a-f]{2})", RE2::Hex(&code));)
    reason += static_cast<char>(code);
  return reason;
}

std::string shown(const std::string& text) {
  static const RE2 mark("\x01[0-9a-f]*\x02");
  std::string plain = text;
  RE2::GlobalReplace(&plain, mark, "?");
  return plain;
}

std::size_t end_of_word(std::string_view text, std::size_t start) {
  std::size_t at = start;
  while (at < text.size()) {
    const bool opens_list = text[at] == '(' && at > start && text[at - 1] == '=';
    if (!opens_list && std::string_view(" \t\n;&|<>()").find(text[at]) != std::string_view::npos) break;
    at = past(text, at, 0);
  }
  return at;
}

Words expand(std::string_view word, Variables& variables, bool split) {
  return Expansion(variables, split, 0).of(word);
}

}  // namespace tunefork
