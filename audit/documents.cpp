#include "audit/documents.h"

#include <algorithm>

namespace tunefork::audit {
namespace {

// One row of some inputs.
struct Source {
  const Inputs* inputs;
  std::size_t row;
};

// Without a mask that says so, a run of these at an edge is padding. Where the pad token also starts or ends
// a text, one or two of them are the text's own.
void mark_unmasked_padding(RowLayout& layout, const SpecialTokens& special) {
  const Tokens& tokens = layout.tokens;
  const auto run_of = [](auto first, auto last) {
    return std::find_if(first, last, [&](std::int64_t token) { return token != *first; }) - first;
  };
  const auto is_textual = [&](std::int64_t token) {
    return special.end.contains(token) || special.start.contains(token);
  };

  const std::int64_t last = tokens.back();
  const std::ptrdiff_t trailing = run_of(tokens.rbegin(), tokens.rend());
  const bool only_pads = special.pad.contains(last) && !is_textual(last);
  if (only_pads || ((is_textual(last) || last == 0) && trailing >= 3))
    std::fill_n(layout.is_padding.rbegin(), trailing - (special.end.contains(last) ? 1 : 0), true);

  const std::int64_t first = tokens.front();
  const std::ptrdiff_t leading = run_of(tokens.begin(), tokens.end());
  if (special.pad.contains(first) && leading >= (is_textual(first) ? 3 : 1))
    std::fill_n(layout.is_padding.begin(), leading, true);
}

RowLayout layout_of(const std::vector<Source>& sources, const Tokens& told_starts,
                    const SpecialTokens& special) {
  const Tokens& tokens = sources.front().inputs->tokens[sources.front().row];
  RowLayout layout{tokens, std::vector<bool>(tokens.size())};
  std::set<std::size_t> starts(told_starts.begin(), told_starts.end());
  bool marks_padding = false;
  for (const auto& [inputs, row] : sources) {
    for (const Tokens& mask : inputs->mask) marks_padding = marks_padding || std::ranges::count(mask, 0) > 0;
    for (std::size_t i = 0; !inputs->mask.empty() && i < tokens.size(); ++i) {
      const Tokens& mask = inputs->mask[row];
      if (mask[i] == 0) layout.is_padding[i] = true;
      if (i > 0 && mask[i] != 0 && mask[i - 1] != 0 && mask[i] != mask[i - 1]) starts.insert(i);
    }
    for (std::size_t i = 1; !inputs->positions.empty() && i < tokens.size(); ++i) {
      if (inputs->positions[row][i] == 0) starts.insert(i);
    }
  }
  if (!marks_padding && !tokens.empty()) mark_unmasked_padding(layout, special);

  for (std::size_t i = 0; i < tokens.size(); ++i) {
    if (layout.is_padding[i]) continue;
    if (layout.documents.empty() || starts.contains(i)) layout.documents.push_back({i});
    layout.documents.back().end = i + 1;
  }
  // A pack is filled up with documents of nothing but one token.
  const bool is_pack = layout.documents.size() > 1;
  std::erase_if(layout.documents, [&](const Document& document) {
    const Tokens own = layout.tokens_of(document);
    if (!is_pack || std::ranges::count(own, own.front()) < std::ssize(own)) return false;
    for (std::size_t i = document.begin; i < document.end; ++i) layout.is_padding[i] = true;
    return true;
  });
  return layout;
}

}  // namespace

const Document* RowLayout::document_at(std::size_t column) const {
  const auto found = std::ranges::upper_bound(documents, column, {}, &Document::end);
  return column >= tokens.size() || is_padding[column] || found == documents.end() ? nullptr : &*found;
}

Tokens RowLayout::tokens_of(const Document& document) const {
  Tokens own;
  for (std::size_t i = document.begin; i < document.end; ++i) {
    if (!is_padding[i]) own.push_back(tokens[i]);
  }
  return own;
}

std::vector<RowLayout> layouts_of(const Pass& pass, const std::vector<Batch>& batches, const Facts& facts) {
  const Rows& rows = pass.inputs.tokens;
  // A pass may have only a slice of a batch.
  const Batch* origin = nullptr;
  std::size_t offset = 0;
  for (const Batch& batch : batches) {
    const auto found = std::ranges::search(batch.inputs.tokens, rows);
    if (found.empty() || (origin != nullptr && batch.epoch != pass.epoch)) continue;
    origin = &batch;
    offset = found.begin() - batch.inputs.tokens.begin();
  }
  std::vector<RowLayout> layouts;
  for (std::size_t row = 0; row < rows.size(); ++row) {
    std::vector<Source> sources{{&pass.inputs, row}};
    if (origin != nullptr) sources.push_back({&origin->inputs, offset + row});
    layouts.push_back(layout_of(sources, pass.starts.empty() ? Tokens{} : pass.starts[row], facts.tokens));
    if (origin != nullptr && !origin->labels.empty()) layouts.back().labels = origin->labels[offset + row];
  }
  return layouts;
}

std::size_t virtual_tokens(const Pass& pass) {
  return pass.output.shape.size() == 3 ? pass.output.shape[1] - pass.inputs.tokens.at(0).size() : 0;
}

}  // namespace tunefork::audit
