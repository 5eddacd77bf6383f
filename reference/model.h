// A row's way through the whole model: embedding, virtual tokens, body, head and loss.
#pragma once

#include "reference/layers.h"
#include "reference/oracle.h"

namespace tunefork {

// Sets the pass's positions and mask. `padding` is how much the row had in its batch.
Tensor row_logits(Pass pass, const Row& row, std::int64_t padding, const Misreading& misreading);

struct RowLoss {
  Tensor sum;
  double labels = 0;
};

RowLoss row_loss(const Job& job, const Row& row, const Tensor& logits, const Misreading& misreading);

}  // namespace tunefork
