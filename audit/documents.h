// Where the documents and the padding lie in a pass's rows, by all that the collator and the model were told.
#pragma once

#include "audit/observation.h"

namespace tunefork::audit {

// Tokens that are meant to see each other, and no others.
struct Document {
  std::size_t begin = 0;  // columns of its row
  std::size_t end = 0;
};

struct RowLayout {
  Tokens tokens;
  std::vector<bool> is_padding;  // which a document may also have inside
  std::vector<Document> documents;
  std::vector<double> labels;  // as the loader gave them; empty if it was not seen to

  // Null for a column that is padding.
  const Document* document_at(std::size_t column) const;
  // Without its padding.
  Tokens tokens_of(const Document& document) const;
};

// One for each row of the pass. `batches` are those of its rank.
std::vector<RowLayout> layouts_of(const Pass& pass, const std::vector<Batch>& batches, const Facts& facts);

// How many positions of a body's output come before the row's tokens.
std::size_t virtual_tokens(const Pass& pass);

}  // namespace tunefork::audit
