// What several checks measure of a step.
#pragma once

#include "audit/reading.h"

namespace tunefork::audit {

// The first rank's, before anything clipped them.
const StoredTensors& unclipped_gradients(const Step& step);
// The number by which `expected` comes nearest to `observed`.
double best_scale(const Tensors& observed, const Tensors& expected);
Tensors times(Tensors tensors, double factor);
Evidence evidence_of(const Comparison& comparison, const char* quantity, int step);
// How many times the first rank called backward.
int micro_batches(const StepReading& step);
// At the best scale, since a factor that all tensors share is a matter of the loss's weights.
Comparison compare_directions(const Tensors& observed, const Tensors& expected);

}  // namespace tunefork::audit
