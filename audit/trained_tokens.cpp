#include "audit/trained_tokens.h"

#include <fmt/format.h>

namespace tunefork::audit {
namespace {

constexpr std::size_t shown_at_each_end = 40;  // tokens of a stretch

std::string text_of(const RowLayout& row, std::size_t begin, std::size_t end, const Facts& facts) {
  std::string text;
  for (std::size_t i = begin; i < end; ++i) {
    if (i == begin + shown_at_each_end && end - i > 2 * shown_at_each_end) {
      text += fmt::format(" [{} more tokens] ", end - shown_at_each_end - i);
      i = end - shown_at_each_end;
    }
    const auto piece = facts.text.find(row.tokens[i]);
    for (const char c : piece == facts.text.end() ? fmt::format("[id {}]", row.tokens[i]) : piece->second)
      text += c == '\n' ? std::string("\\n") : std::string(1, c);
  }
  return text;
}

}  // namespace

bool has_aligned_labels(const RowLayout& row) {
  if (row.labels.size() != row.tokens.size()) return false;
  for (std::size_t i = 0; i < row.tokens.size(); ++i) {
    if (row.labels[i] >= 0 && row.labels[i] != static_cast<double>(row.tokens[i])) return false;
  }
  return true;
}

std::vector<std::vector<bool>> trained_columns(const PassReading& reading, Loss loss) {
  std::vector<std::vector<bool>> flags;
  std::vector<bool> needs_label;
  for (const RowLayout& row : reading.rows) {
    flags.emplace_back(row.tokens.size());
    needs_label.push_back(loss == Loss::own && has_aligned_labels(row));
  }
  for (const Trained& one : reading.trained) {
    const std::int64_t column = next_column(reading, one) + (one.target == Target::own          ? -1
                                                             : one.target == Target::after_next ? 1
                                                                                                : 0);
    if (column >= 0 && column < std::ssize(flags[one.row]))
      flags[one.row][column] = !needs_label[one.row] || reading.rows[one.row].labels[column] >= 0;
  }
  return flags;
}

std::string marked_row(const Reading& reading) {
  const Facts& facts = reading.facts();
  if (facts.text.empty() || reading.steps.empty()) return "";
  const PassReading& pass = reading.steps.front().passes.front();
  const int shown = pass.trained.empty() ? 0 : pass.trained.front().row;
  const RowLayout& row = pass.rows[shown];
  if (row.documents.empty()) return "";
  const Document& document = row.documents.front();
  if (facts.head != HeadKind::causal) return text_of(row, document.begin, document.end, facts);

  const std::vector<bool> trained = trained_columns(pass, reading.steps.front().loss)[shown];
  std::size_t last = document.end;
  while (row.documents.size() == 1 && last < trained.size() && trained[last])
    ++last;  // padding that is trained on
  std::string text;
  for (std::size_t begin = document.begin, end = begin; begin < last; begin = end) {
    while (end < last && trained[end] == trained[begin]) ++end;
    text += trained[begin] ? "«" + text_of(row, begin, end, facts) + "»" : text_of(row, begin, end, facts);
  }
  return text;
}

}  // namespace tunefork::audit
