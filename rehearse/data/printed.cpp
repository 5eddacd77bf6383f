#include "rehearse/data/printed.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include "base/errors.h"
#include "rehearse/input/limits.h"

namespace tunefork {
namespace {

using nlohmann::json;

// Rewrites the text as JSON, and leaves it to JSON's parser to say whether the parts fit together.
class PrintedList {
 public:
  explicit PrintedList(std::string_view text) : rest_(text) {}

  // Empty if it has a part that no printed list has.
  std::string as_json() {
    static const RE2 filler(R"((?:[\s,]|dtype=[^)]*)*)");
    while (RE2::Consume(&rest_, filler) && !rest_.empty()) {
      if (!take_mark() && !take_word() && !take_string()) return "";
    }
    return closers_.empty() ? json_ : "";
  }

 private:
  // NumPy puts no commas between the items of its outermost list.
  void start_value() {
    if (!json_.empty() && !json_.ends_with('[') && !json_.ends_with('{') && !json_.ends_with(':') &&
        !json_.ends_with(','))
      json_ += ',';
  }

  bool take_mark() {
    static const RE2 call(R"((?:array|list|np\.\w+)\()");
    if (rest_.starts_with("...") && json_.size() > 1)
      throw BadInput(
          "to_csv has written '...' for the middle of a long list, which is lost. Save the data with to_json "
          "or "
          "to_parquet");
    if (RE2::Consume(&rest_, call)) {
      closers_.emplace_back("");
      return true;
    }
    const char mark = rest_.front();
    if (mark == '[' || mark == '(' || mark == '{') {
      start_value();
      json_ += mark == '{' ? '{' : '[';
      closers_.emplace_back(mark == '{' ? "}" : "]");
    } else if ((mark == ']' || mark == ')' || mark == '}') && !closers_.empty()) {
      json_ += closers_.back();
      closers_.pop_back();
    } else if (mark == ':') {
      json_ += mark;
    } else {
      return false;
    }
    rest_.remove_prefix(1);
    return true;
  }

  bool take_word() {
    static const RE2 any_word(R"((None|nan|True|False|-?\d+(?:\.\d*)?(?:e[-+]\d+)?))");
    static const RE2 bare_point(R"(\.(e|$))");  // "1." is how NumPy prints 1.0
    std::string word;
    if (!RE2::Consume(&rest_, any_word, &word)) return false;
    RE2::Replace(&word, bare_point, R"(.0\1)");
    start_value();
    json_ += word == "True"                    ? "true"
             : word == "False"                 ? "false"
             : word == "None" || word == "nan" ? "null"
                                               : word;
    return true;
  }

  bool take_string() {
    const char quote = rest_.front();
    if (quote != '\'' && quote != '"') return false;
    start_value();
    json_ += '"';
    for (rest_.remove_prefix(1); !rest_.empty() && rest_.front() != quote;) take_character();
    if (rest_.empty()) return false;
    json_ += '"';
    rest_.remove_prefix(1);
    return true;
  }

  void take_character() {
    static const RE2 by_code(R"(\\x([[:xdigit:]]{2})|\\U([[:xdigit:]]{8}))");
    std::string small;
    std::string large;
    if (rest_.starts_with('\\') && RE2::Consume(&rest_, by_code, &small, &large)) {
      const unsigned long code = std::stoul(small + large, nullptr, 16);
      json_ += code < 0x10000
                   ? fmt::format("\\u{:04x}", code)
                   : fmt::format("\\u{:04x}\\u{:04x}", 0xD7C0 + (code >> 10), 0xDC00 + (code & 0x3FF));
      return;
    }
    const std::string_view written = rest_.substr(0, rest_.starts_with('\\') ? 2 : 1);
    json_ += written == "\\'" ? "'" : written == "\"" ? "\\\"" : written;
    rest_.remove_prefix(written.size());
  }

  std::string_view rest_;
  std::string json_;
  std::vector<std::string_view> closers_;  // empty for a call such as array(...)
};

}  // namespace

json json_in(const std::string& text) {
  bool deep = false;
  json parsed = json::parse(
      text,
      [&](int depth, json::parse_event_t, const json&) { return !(deep = deep || depth > deepest_nesting); },
      false);
  return deep ? json(json::value_t::discarded) : std::move(parsed);
}

json list_in(const std::string& text) {
  static const RE2 opening(R"(^\s*\[)");
  if (!RE2::PartialMatch(text, opening)) return nullptr;
  json list = json_in(text);
  if (!list.is_array()) list = json_in(PrintedList(text).as_json());
  return list.is_array() ? std::move(list) : json();
}

}  // namespace tunefork
