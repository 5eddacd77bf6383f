#include "rehearse/data/rows.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <fstream>
#include <map>
#include <optional>

#include "base/errors.h"
#include "rehearse/input/limits.h"

namespace tunefork {
namespace {

using nlohmann::json;

// A file's characters as UTF-8, with every kind of line end as LF.
class Characters {
 public:
  Characters(const fs::path& file, std::string name) : file_(file, std::ios::binary), name_(std::move(name)) {
    if (!file_) throw BadInput("cannot read " + name_);
    std::string mark(3, 0);
    file_.read(mark.data(), 3).clear();
    if (mark.starts_with("\xFF\xFE") || mark.starts_with("\xFE\xFF")) high_byte_ = mark[0] == '\xFE' ? 0 : 1;
    file_.seekg(high_byte_ ? 2 : mark == "\xEF\xBB\xBF" ? 3 : 0);
  }

  // EOF at the end.
  int peek() {
    while (at_ == ready_.size() && file_) refill();
    return at_ < ready_.size() ? static_cast<unsigned char>(ready_[at_]) : EOF;
  }
  int take() {
    const int c = peek();
    at_ += c == EOF ? 0 : 1;
    line += c == '\n' ? 1 : 0;
    return c;
  }

  // Some of what comes next.
  std::string_view ahead() const { return std::string_view(ready_).substr(at_); }

  [[noreturn]] void refuse(std::int64_t where, const std::string& problem) const {
    throw BadInput(fmt::format("{}, line {}: {}", name_, where, problem));
  }
  void limit(std::size_t size, std::int64_t where) const {
    if (size > longest_row)
      refuse(where, fmt::format("a row is longer than {} MiB; is a quote or a bracket left open? If this is "
                                "a whole table in one JSON object, save it as JSONL",
                                longest_row >> 20));
  }

  std::int64_t line = 1;

 private:
  void refill() {
    std::string bytes(1 << 16, 0);
    bytes.resize(file_.read(bytes.data(), std::ssize(bytes)).gcount());
    if (high_byte_) {
      // A character of two units stays whole.
      const bool cut = bytes.size() >= 2 && file_ && (bytes[bytes.size() - 2 + *high_byte_] & 0xFC) == 0xD8;
      for (int i = 0; cut && i < 2; ++i) bytes += static_cast<char>(file_.get());
      bytes = from_utf16(bytes, *high_byte_ == 0, name_);
    }
    ready_.clear();
    at_ = 0;
    for (const char c : bytes) {
      if (c != '\n' || !after_return_) ready_ += c == '\r' ? '\n' : c;
      after_return_ = c == '\r';
    }
  }

  std::ifstream file_;
  std::string name_;
  std::optional<int> high_byte_;  // in UTF-16, its place in a unit
  std::string ready_;
  std::size_t at_ = 0;
  bool after_return_ = false;
};

// The text of the object or string that starts here.
std::string take_object(Characters& text) {
  const std::int64_t start = text.line;
  std::string object;
  bool quoted = false;
  for (int depth = 0; object.empty() || depth > 0 || quoted;) {
    const int c = text.take();
    if (c == EOF) text.refuse(start, "the file ends inside this row");
    if (quoted && c == '\n') text.refuse(text.line - 1, "a string is not closed");
    object += static_cast<char>(c);
    if (quoted && c == '\\') object += static_cast<char>(text.take());
    if (c == '"') quoted = !quoted;
    if (!quoted) depth += c == '{' || c == '[' ? 1 : c == '}' || c == ']' ? -1 : 0;
    // Python writes a missing value of pandas so, and `datasets` reads it.
    if (!quoted && object.ends_with("NaN")) object.replace(object.size() - 3, 3, "null");
    if (depth > deepest_nesting)
      text.refuse(start, fmt::format("a row nests more than {} deep", deepest_nesting));
    text.limit(object.size(), start);
  }
  return object;
}

// pandas writes a column as an object whose keys are the rows' numbers. Null for any other value.
json in_order_of_index(const json& column) {
  if (!column.is_object()) return nullptr;
  std::map<std::int64_t, const json*> cells;
  for (const auto& [key, cell] : column.items()) {
    std::int64_t index = 0;
    if (!RE2::FullMatch(key, R"((\d+))", &index)) return nullptr;
    cells[index] = &cell;
  }
  json list;
  for (const auto& [index, cell] : cells) list.push_back(*cell);
  return list;
}

// The columns, if a file's only object is a whole table. One row has lists too: of messages, or of token ids.
std::optional<json> as_columns(const json& object) {
  json columns;
  bool only_numbers = true;
  for (const auto& [name, value] : object.items()) {
    const json& column = columns[name] = value.is_array() ? value : in_order_of_index(value);
    if (!column.is_array() || (!column.empty() && is_message(column.front()))) return std::nullopt;
    only_numbers = only_numbers && std::ranges::all_of(column, &json::is_number);
  }
  return only_numbers ? std::nullopt : std::optional<json>(std::in_place, std::move(columns));
}

void read_columns(json& columns, const Characters& text, const OnRow& on_row) {
  const auto first = columns.begin();
  for (const auto& [name, column] : columns.items()) {
    if (column.size() != first->size())
      text.refuse(1,
                  fmt::format("the column '{}' has {} values, and '{}' has {}; save one row a line, as JSONL",
                              name, column.size(), first.key(), first->size()));
  }
  for (std::size_t i = 0; i < first->size(); ++i) {
    DataRow row{.number = static_cast<std::int64_t>(i) + 1};
    for (const auto& [name, column] : columns.items()) row.fields[name] = std::move(column[i]);
    on_row(row);
  }
}

// The rows, if a file's only object wraps them: {"version": 1, "data": [...]}, or pandas' {"0": ..., "1":
// ...}.
json wrapped_rows(const json& object) {
  static const RE2 of_rows("data|rows|records|examples|instances|items|train");
  static const RE2 about_rows("version|type|schema|name|description|info|meta(data)?");
  json rows = in_order_of_index(object);
  const bool by_index = rows.is_array();
  for (const auto& [name, value] : object.items()) {
    if (rows.is_null() && RE2::FullMatch(name, of_rows)) {
      rows = value;
    } else if (!by_index && !RE2::FullMatch(name, about_rows)) {
      return nullptr;
    }
  }
  const bool are_rows = rows.is_array() && !rows.empty() && !is_message(rows.front()) &&
                        std::ranges::all_of(rows, &json::is_object);
  return are_rows ? rows : json();
}

void read_only_object(DataRow& whole, const Characters& text, const OnRow& on_row) {
  if (json rows = wrapped_rows(whole.fields); rows.is_array()) {
    for (DataRow row; json& fields : rows) {
      row.fields = std::move(fields);
      ++row.number;
      on_row(row);
    }
  } else if (std::optional<json> columns = as_columns(whole.fields)) {
    read_columns(*columns, text, on_row);
  } else {
    on_row(whole);
  }
}

// One object after another, in a list or not. A list may hold bare texts.
void read_json(Characters& text, const OnRow& on_row) {
  bool in_list = false;
  for (DataRow row; text.peek() != EOF;) {
    const int c = text.peek();
    if (c != '{' && (c != '"' || !in_list)) {
      const bool brackets = c == (in_list ? ']' : '[');
      if (!brackets && c != ',' && std::isspace(c) == 0)
        text.refuse(text.line,
                    fmt::format("a row must be a JSON object, which starts with {{, and here is '{}'",
                                text.ahead().substr(0, std::min<std::size_t>(text.ahead().find('\n'), 20))));
      if (brackets) in_list = !in_list;
      text.take();
      continue;
    }
    row.line = text.line;
    ++row.number;
    try {
      row.fields = json::parse(take_object(text));
    } catch (const json::exception& error) {
      std::string reason = error.what();
      RE2::Replace(&reason, RE2(R"((?s)^.*? - (.{0,120}).*)", RE2::Latin1), "\\1");
      if (reason.find("surrogate U+") != std::string::npos)
        text.refuse(row.line,
                    "this row has half of an escaped emoji, such as \\ud83d alone, which tokenizers refuse; "
                    "remove it");
      text.refuse(row.line, "this row is not JSON in UTF-8: " + reason);
    }
    if (row.fields.is_string()) row.fields = json::object({{"text", row.fields}});
    while (std::isspace(text.peek()) != 0) text.take();
    const bool alone = row.number == 1 && !in_list && text.peek() == EOF;
    alone ? read_only_object(row, text, on_row) : on_row(row);
  }
  if (in_list) text.refuse(text.line, "the file ends before its list of rows does");
}

void require_utf8(const std::string& value, const Characters& text, std::int64_t line) {
  static const RE2 characters(R"([^\x00]*)");
  if (!RE2::FullMatch(value, characters)) text.refuse(line, "this is not UTF-8 text; save the file as UTF-8");
}

void read_lines(Characters& text, const OnRow& on_row) {
  for (DataRow row; text.peek() != EOF;) {
    row.line = text.line;
    std::string line;
    for (int c = text.take(); c != EOF && c != '\n'; c = text.take()) {
      line += static_cast<char>(c);
      text.limit(line.size(), row.line);
    }
    if (line.find_first_not_of(" \t") == std::string::npos) continue;
    require_utf8(line, text, row.line);
    row.fields = json::object({{"text", std::move(line)}});
    ++row.number;
    on_row(row);
  }
}

// A stray quote takes in the rows up to the next one, which opens a field and so has text right after it.
void refuse_merged_rows(Characters& text, const std::string& field, const std::string& separators,
                        std::int64_t start) {
  const int next = text.peek();
  const bool ends_field =
      next == EOF || std::isspace(next) != 0 || separators.find(static_cast<char>(next)) != std::string::npos;
  if (!ends_field && field.find_first_of(separators, field.find('\n')) != std::string::npos)
    text.refuse(start, fmt::format("a quote opens a field that takes in the rows up to line {}; close it, "
                                   "and write a quote within a field as two",
                                   text.line));
}

// RFC 4180. Any of `separators` ends a field, and from then on only that one.
std::vector<std::string> take_record(Characters& text, std::string& separators) {
  const std::int64_t start = text.line;
  std::vector<std::string> fields(1);
  bool quoted = false;
  for (std::size_t size = 0;; text.limit(++size, start)) {
    const int c = text.take();
    if (c == EOF && quoted) text.refuse(start, "a quote is never closed");
    if (c == EOF || (c == '\n' && !quoted)) return fields;
    if (c == '"' && quoted && text.peek() == '"') {
      fields.back() += static_cast<char>(text.take());
    } else if (c == '"' && (quoted || fields.back().find_first_not_of(' ') == std::string::npos)) {
      quoted ? refuse_merged_rows(text, fields.back(), separators, start) : fields.back().clear();
      quoted = !quoted;
    } else if (!quoted && separators.find(static_cast<char>(c)) != std::string::npos) {
      separators = static_cast<char>(c);
      fields.emplace_back();
    } else {
      fields.back() += static_cast<char>(c);
    }
  }
}

void read_csv(Characters& text, const OnRow& on_row) {
  std::string separators = ",;\t|";
  std::vector<std::string> header;
  for (DataRow row{.only_strings = true}; text.peek() != EOF;) {
    row.line = text.line;
    std::vector<std::string> fields = take_record(text, separators);
    if (std::ranges::all_of(fields, [](const std::string& field) {
          return field.find_first_not_of(" \t") == std::string::npos;
        }))
      continue;
    for (const std::string& field : fields) require_utf8(field, text, row.line);
    if (header.empty()) {
      if (fields[0] != "sep=") header = fields;  // Excel's hint, which has set the separator by now
      if (header.size() == 1) separators = ",";
      // As in pandas, the first column of a name keeps it.
      std::map<std::string, int> seen;
      for (std::string& name : header) {
        if (const int before = seen[name]++; before > 0) name += fmt::format(".{}", before);
      }
      continue;
    }
    while (fields.size() > header.size() && fields.back().empty()) fields.pop_back();
    if (fields.size() != header.size())
      text.refuse(row.line,
                  fmt::format("this row has {} fields, and the header, which starts with '{}', has {}",
                              fields.size(), header[0].substr(0, 40), header.size()));
    row.fields = json::object();
    for (std::size_t i = 0; i < fields.size(); ++i) row.fields[header[i]] = std::move(fields[i]);
    ++row.number;
    on_row(row);
  }
}

}  // namespace

std::string DataRow::place() const {
  return fmt::format("row {}{}{}", number, line == 0 ? "" : fmt::format(" (line {})", line),
                     origin.empty() ? "" : " of " + origin);
}

bool is_message(const json& value) { return value.contains("role") || value.contains("from"); }

void read_rows(const fs::path& file, const std::string& name, const OnRow& on_row) {
  Characters text(file, name);
  while (std::isspace(text.peek()) != 0 && text.peek() != '\t') text.take();
  if (text.ahead().substr(0, 64).find('\0') != std::string_view::npos)
    throw BadInput(name +
                   " has NUL bytes, so it is no UTF-8 text, and it is neither Parquet, Arrow nor an archive; "
                   "save the rows with to_json or to_parquet");
  if (text.ahead().starts_with("version https://git-lfs"))
    throw BadInput(name + " is only Git LFS's pointer to the data; run git lfs pull");
  // Spreadsheets save tables as .txt too.
  static const RE2 structured(
      R"((?i)^(\[\s*)?\{\s*"|^sep=|^(.*[,;\t|])?[ "]*(text|content|sentence1?|premise|)"
      R"(review|prompt|instruction|input(_ids)?|question|query|messages|conversations?))"
      R"([ "]*[,;\t|\n])",
      RE2::Latin1);
  static const RE2 plain(R"((?i)\.txt(\.\w+)?$)");
  if (RE2::PartialMatch(name, plain) && !RE2::PartialMatch(text.ahead(), structured))
    return read_lines(text, on_row);
  const bool is_json =
      text.peek() == '{' || text.peek() == '[' || fs::path(name).extension().string().starts_with(".json");
  is_json ? read_json(text, on_row) : read_csv(text, on_row);
}

}  // namespace tunefork
