// Scored examples as tensors, in which the objectives of alignment.h are written.
#pragma once

#include "base/enums.h"
#include "reference/alignment.h"
#include "reference/layers.h"

namespace tunefork {

// Each tensor is [tokens]. Gradients flow to the first two.
struct Completion {
  Tensor policy;
  Tensor entropies;
  Tensor log_squares;
  Tensor reference;
  Tensor sampler;

  double length() const { return static_cast<double>(policy.size(0)); }
};

struct TensorExample {
  std::vector<Completion> completions;
  double target = 0;

  const Completion& chosen() const { return completions.at(0); }
  const Completion& rejected() const { return completions.at(1); }
};

// One for each example.
template <class LossOf>
RowLoss mean_over(const std::vector<TensorExample>& examples, const LossOf& loss_of) {
  RowLoss loss{at::zeros({}, at::kDouble), static_cast<double>(examples.size())};
  for (const TensorExample& example : examples) loss.sum = loss.sum + loss_of(example);
  return loss;
}

// The loss of supervised fine-tuning on the chosen completions, in which every token counts alike.
inline RowLoss supervised_loss(const std::vector<TensorExample>& examples, double weight) {
  RowLoss loss{at::zeros({}, at::kDouble)};
  for (const TensorExample& example : examples) {
    const Completion& taught = example.completions.size() > 2 ? example.completions[2] : example.chosen();
    loss.sum = loss.sum - weight * taught.policy.sum();
    loss.labels += taught.length();
  }
  return loss;
}

template <class Enum>
std::string spelled(Enum value) {
  return std::string(magic_enum::enum_name(value));
}

}  // namespace tunefork
