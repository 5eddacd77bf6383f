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

struct Optimizer {
  std::string name;         // as TrainingArguments' `optim`
  std::string plain_class;  // that a plain loop builds
  bool has_moments = false;
  bool is_fused = false;

  Needs (*needs)(const Job&) = nullptr;
  // Its own ones, of TrainingArguments and of `plain_class`.
  Keywords (*arguments)(const OptimizerSettings&) = nullptr;
  Keywords (*plain_arguments)(const OptimizerSettings&) = nullptr;

  // The update is this and the weight decay, times minus the learning rate.
  Values (*direction)(const OptimizerSettings&, const Values& gradient, OptimizerState&) = nullptr;
};

const Optimizer& optimizer_of(const OptimizerSettings& settings);

namespace definitions {
#define TUNEFORK_DECLARATION(name) Optimizer name();
TUNEFORK_OPTIMIZERS(TUNEFORK_DECLARATION)
#undef TUNEFORK_DECLARATION
}  // namespace definitions

}  // namespace tunefork
