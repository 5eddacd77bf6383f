// From the rows that entered a model to the examples of preference tuning that they make up.
#pragma once

#include "judge/row_log.h"

namespace tunefork {

// The rank's micro-batches in that step. A pair's two rows may come in one forward pass or in two.
// Throws Misfed.
std::vector<Batch> examples_in(const Job& job, const Step& step, int rank);

// The pair's prompt with its rejected completion.
Row rejected_row(const Row& pair);

// The first row of the job that gives the model the same tokens as this one. Only the prompt of a masked
// completion does so.
int as_fed(const Job& job, int row);
bool is_masked(const Job& job, const Row& row);

}  // namespace tunefork
