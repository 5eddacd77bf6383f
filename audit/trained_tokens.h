// Which tokens of a row the model is trained to predict.
#pragma once

#include "audit/reading.h"

namespace tunefork::audit {

// For each row of the pass, a flag for each column. Under a loss of the program's own, a token also needs a
// label, if the loader gave any.
std::vector<std::vector<bool>> trained_columns(const PassReading& reading, Loss loss);

// Whether the loader's labels are the row's tokens, where they are not ignored.
bool has_aligned_labels(const RowLayout& row);

// One of the first step's documents as text, with «these marks» around what is trained. Empty if the program
// has no tokenizer.
std::string marked_row(const Reading& reading);

}  // namespace tunefork::audit
