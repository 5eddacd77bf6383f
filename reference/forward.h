// A row's way through the whole model: embedding, virtual tokens, body and head.
#pragma once

#include "reference/layers.h"

namespace tunefork {

// Sets the pass's positions and mask. `padding` is how much the row had in its batch.
Tensor row_logits(Pass pass, const Row& row, std::int64_t padding);

}  // namespace tunefork
