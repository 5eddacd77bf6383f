#include "audit/checks/measures.h"

namespace tunefork::audit {

const StoredTensors& unclipped_gradients(const Step& step) {
  return step.unclipped.empty() ? step.updates.front().gradients : step.unclipped;
}

double best_scale(const Tensors& observed, const Tensors& expected) {
  double along = 0;
  for (const auto& [name, values] : expected) {
    if (observed.contains(name) && observed.at(name).size() == values.size())
      along += dot(observed.at(name), values);
  }
  return along / std::pow(norm(expected), 2);
}

Tensors times(Tensors tensors, double factor) {
  for (auto& [name, values] : tensors) values *= factor;
  return tensors;
}

Evidence evidence_of(const Comparison& comparison, const char* quantity, int step) {
  return {comparison.tensors, quantity, comparison.tensor, step, 0, comparison.error, comparison.tolerance};
}

int micro_batches(const StepReading& step) {
  std::set<int> calls;
  for (const Pass& pass : step.ranks.front()->passes) calls.insert(pass.backward_call);
  return static_cast<int>(calls.size());
}

Comparison compare_directions(const Tensors& observed, const Tensors& expected) {
  const double scale = best_scale(observed, expected);
  return compare(observed, times(expected, std::isnormal(scale) ? scale : 1), fp32_tolerances);
}

}  // namespace tunefork::audit
