#include "rehearse/data/rows.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <fstream>

#include "records/errors.h"
#include "rehearse/input/limits.h"

namespace tunefork {
namespace {

using nlohmann::json;

// A file's characters as UTF-8, with every kind of line end as LF.
class Characters {
 public:
  explicit Characters(const fs::path& file) : file_(file, std::ios::binary), name_(file) {
    if (!file_) throw BadInput("cannot read " + name_);
    std::string mark(3, 0);
    file_.read(mark.data(), 3).clear();
    if (mark.starts_with("\xFF\xFE") || mark.starts_with("\xFE\xFF")) high_byte_ = mark[0] == '\xFE' ? 0 : 1;
    if (mark.starts_with("\x1F\x8B") || mark == "PK\x03")
      throw BadInput(name_ + " is compressed; unpack it, or save it as JSONL or CSV");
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

  [[noreturn]] void refuse(std::int64_t where, const std::string& problem) const {
    throw BadInput(fmt::format("{}, line {}: {}", name_, where, problem));
  }
  void limit(std::size_t size, std::int64_t where) const {
    if (size > longest_row)
      refuse(where, fmt::format("a row is longer than {} MiB; is a quote or a bracket left open?",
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

// The text of the object that starts here.
std::string take_object(Characters& text) {
  const std::int64_t start = text.line;
  std::string object;
  bool quoted = false;
  for (int depth = 0; object.empty() || depth > 0;) {
    const int c = text.take();
    if (c == EOF) text.refuse(start, "the file ends inside this row");
    if (quoted && c == '\n') text.refuse(text.line - 1, "a string is not closed");
    object += static_cast<char>(c);
    if (quoted && c == '\\') object += static_cast<char>(text.take());
    if (c == '"') quoted = !quoted;
    if (!quoted) depth += c == '{' || c == '[' ? 1 : c == '}' || c == ']' ? -1 : 0;
    if (depth > deepest_nesting)
      text.refuse(start, fmt::format("a row nests more than {} deep", deepest_nesting));
    text.limit(object.size(), start);
  }
  return object;
}

// One object after another, in a list or not.
void read_json(Characters& text, const OnRow& on_row) {
  bool in_list = false;
  for (DataRow row; text.peek() != EOF;) {
    const int c = text.peek();
    if (c != '{') {
      const bool brackets = c == (in_list ? ']' : '[');
      if (!brackets && c != ',' && std::isspace(c) == 0)
        text.refuse(text.line, "a row must be a JSON object, which starts with {");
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
      text.refuse(row.line, "this row is not JSON in UTF-8: " + reason);
    }
    on_row(row);
  }
  if (in_list) text.refuse(text.line, "the file ends before its list of rows does");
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
      if (!quoted) fields.back().clear();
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
  for (DataRow row; text.peek() != EOF;) {
    row.line = text.line;
    std::vector<std::string> fields = take_record(text, separators);
    if (std::ranges::all_of(fields, [](const std::string& field) {
          return field.find_first_not_of(" \t") == std::string::npos;
        }))
      continue;
    if (!std::ranges::all_of(fields,
                             [](const std::string& field) { return RE2::FullMatch(field, R"([^\x00]*)"); }))
      text.refuse(row.line, "this is not UTF-8 text; save the file as UTF-8");
    if (header.empty()) {
      if (fields[0] != "sep=") header = fields;  // Excel's hint, which has set the separator by now
      if (header.size() == 1) separators = ",";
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
  return line == 0 ? fmt::format("row {}", number) : fmt::format("row {} (line {})", number, line);
}

bool is_parquet(const fs::path& file) {
  std::string mark(4, 0);
  std::ifstream(file, std::ios::binary).read(mark.data(), 4);
  return mark == "PAR1";
}

void read_rows(const fs::path& file, const OnRow& on_row) {
  Characters text(file);
  while (std::isspace(text.peek()) != 0 && text.peek() != '\t') text.take();
  const bool is_json =
      text.peek() == '{' || text.peek() == '[' || file.extension().string().starts_with(".json");
  is_json ? read_json(text, on_row) : read_csv(text, on_row);
}

}  // namespace tunefork
