// The second oracle. The stack's own model stands in for the forward and backward pass of an architecture
// that the reference lacks. The loss and LoRA stay ours.
#pragma once

#include "reference/layers.h"
#include "reference/oracle.h"

namespace tunefork {

// Scores the rows, and leaves the gradients in the pass's trainable tensors. Throws CannotJudge if the model
// had other weights than the pass, or was given another gradient than that of our loss.
Score score_through(const OwnModel& model, const Pass& pass, const std::vector<Row>& rows);

}  // namespace tunefork
