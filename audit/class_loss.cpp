// Reads a classifier's loss from the gradient at its logits.
#include <algorithm>

#include "audit/reading.h"

namespace tunefork::audit {
namespace {

// The gradient of one row's loss by its logits, for the labels that its own gradient suggests. Empty if this
// loss cannot be the row's.
using Direction = Values (*)(const Values& logits, const Values& gradient, const std::vector<double>& labels,
                             Trained& one);

Values softmax(const Values& logits) {
  const Values odds = std::exp(logits - logits.max());
  return odds / odds.sum();
}

Values of_cross_entropy(const Values& logits, const Values& gradient, const std::vector<double>& labels,
                        Trained& one) {
  if (logits.size() < 2) return {};
  one.label = std::ranges::min_element(gradient) - std::begin(gradient);
  if (labels.size() == 1 && labels[0] != static_cast<double>(one.label)) one.target = Target::other;
  Values direction = softmax(logits);
  direction[one.label] -= 1;
  return direction;
}

Values of_binary_cross_entropy(const Values& logits, const Values& gradient,
                               const std::vector<double>& labels, Trained&) {
  Values direction = 1.0 / (1.0 + std::exp(-logits));
  for (std::size_t i = 0; i < logits.size(); ++i)
    direction[i] -= labels.size() == logits.size() ? labels[i] : gradient[i] < 0 ? 1 : 0;
  return direction / static_cast<double>(logits.size());
}

Values of_squared_error(const Values& logits, const Values&, const std::vector<double>& labels, Trained&) {
  if (labels.size() != logits.size()) return {};
  return 2.0 * (logits - Values(labels.data(), labels.size())) / static_cast<double>(logits.size());
}

// With one or two logits, any loss's gradient lies along such a direction. So it is the loss only if the rows
// of a pass also have one weight.
bool fits(Direction direction_of, PassReading& reading) {
  const Values logits = reading.pass->output.read();
  const Values gradients = reading.pass->gradient.read();
  const std::size_t width = reading.pass->output.shape.back();
  for (Trained& one : reading.trained) {
    const std::slice own(one.row * width, width, 1);
    const Values gradient = gradients[own];
    one.target = Target::next;
    const Values direction = direction_of(logits[own], gradient, reading.rows[one.row].labels, one);
    if (direction.size() == 0) return false;
    one.weight = dot(gradient, direction) / dot(direction, direction);
    if (!(norm(Values(gradient - one.weight * direction)) <= 1e-3 * norm(gradient))) return false;
    if (width <= 2 && !(std::abs(one.weight / reading.trained.front().weight - 1) <= 1e-3)) return false;
  }
  return true;
}

}  // namespace

void read_classifiers_loss(StepReading& step) {
  for (const auto& [name, direction] :
       {std::pair<const char*, Direction>{"the cross-entropy of each row's class", of_cross_entropy},
        {"a binary cross-entropy for each class", of_binary_cross_entropy},
        {"the squared error of each row", of_squared_error}}) {
    if (!std::ranges::all_of(step.passes, [&](PassReading& reading) { return fits(direction, reading); }))
      continue;
    step.loss = Loss::usual;
    step.loss_name = name;
    return;
  }
  step.loss = Loss::own;
}

}  // namespace tunefork::audit
