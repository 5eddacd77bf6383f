// The losses of one step of preference tuning or reinforcement learning, by the reference.
#pragma once

#include <functional>

#include "judge/row_log.h"
#include "reference/oracle.h"

namespace tunefork {

// The trainable weights before a step, counted from 0. It is not asked about later ones than that at hand.
using WeightsBefore = std::function<Tensors(int step)>;

using StepScores = std::vector<std::vector<Score>>;  // [round][replica]

// One for each term of the objective. A Score's `labels` is what the term is a mean over.
std::vector<StepScores> alignment_scores(const Job& job, const RowLog& row_log, const Oracle& oracle,
                                         int step, const WeightsBefore& weights_before,
                                         const Misreading& misreading);

}  // namespace tunefork
