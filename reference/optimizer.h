// The seam for optimizers: the direction of one tensor's update. Each is a file in optimizers/.
#pragma once

#include "records/calls.h"
#include "records/feature.h"
#include "records/job.h"
#include "reference/values.h"

namespace tunefork {

// What an optimizer keeps of one tensor.
struct OptimizerState {
  std::vector<std::int64_t> shape;
  int updates = 0;  // that the tensor has had, this one included
  Tensors moments;  // by any names
  // What the last update divided each element's gradient by, if it did. Where that is small, rounding decides
  // a whole step, and the judge allows for it. Infinite where there has never been a gradient to round.
  Values divisor;
};

// What an optimizer gives up by design, beyond the rounding of fp32.
enum class Rounding {
  none,
  state_in_8_bits,   // of tensors with at least `least_in_8_bits` elements; its first update is exact
  matrices_in_bf16,  // their updates are computed in bf16
};
inline constexpr std::int64_t least_in_8_bits = 4096;

struct Optimizer {
  std::string name;         // as TrainingArguments' `optim`; empty if Trainer has none
  std::string plain_class;  // that a plain loop builds
  bool has_moments = false;
  bool is_fused = false;
  bool is_paged = false;
  Rounding rounding = Rounding::none;

  Needs (*needs)(const Job&) = nullptr;
  // Its own ones, of TrainingArguments and of `plain_class`.
  Keywords (*arguments)(const OptimizerSettings&) = nullptr;
  Keywords (*plain_arguments)(const OptimizerSettings&) = nullptr;

  // The update is this and the weight decay, times minus the learning rate.
  Values (*direction)(const OptimizerSettings&, const Values& gradient, OptimizerState&) = nullptr;
  // Of an error in the last direction, the part that its rounding decides. Set wherever `rounding` is.
  Values (*left_to_rounding)(const OptimizerState&, const Values& error) = nullptr;
};

const Optimizer& optimizer_of(const OptimizerSettings& settings);

// Whether it has rounded the last update of the tensor with that state, which may be part of a larger one.
inline bool is_rounded(const Optimizer& optimizer, const OptimizerState& state, bool is_part) {
  if (optimizer.rounding == Rounding::matrices_in_bf16) return state.updates > 0 && state.shape.size() == 2;
  return optimizer.rounding == Rounding::state_in_8_bits && state.updates > 1 &&
         (is_part || elements(Parameter{.shape = state.shape}) >= least_in_8_bits);
}

namespace definitions {
#define TUNEFORK_DECLARATION(name) Optimizer name();
TUNEFORK_OPTIMIZERS(TUNEFORK_DECLARATION)
#undef TUNEFORK_DECLARATION
}  // namespace definitions

}  // namespace tunefork
