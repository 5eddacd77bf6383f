// Compares tensors, one by one.
#pragma once

#include <string>

#include "judge/tolerances.h"
#include "records/verdict.h"
#include "reference/values.h"

namespace tunefork {

enum class Flaw { none, absent, wrong_size, not_finite, scale, direction };

struct Comparison {
  Flaw flaw = Flaw::none;
  std::int64_t tensors = 0;
  // Of the tensor that came nearest to its tolerance or went furthest beyond, relative to its expected norm.
  std::string tensor;
  double error = 0;
  double tolerance = 0;
  double excess = 0;  // error / tolerance
  double scale = 1;   // that best fits all expected tensors to the observed ones
  std::vector<PlottedTensor> each;
  double overall = 0;  // the error of all tensors together, in which an absent one counts as zeros

  bool agrees() const { return flaw == Flaw::none; }
};

// An absent tensor counts as zeros. Each element may be off by its `slack` for free.
// Throws CannotJudge if nothing is expected, or the expectation is not finite.
Comparison compare(const Tensors& observed, const Tensors& expected, const Tolerances& tolerances,
                   const Tensors& slack = {});

}  // namespace tunefork
