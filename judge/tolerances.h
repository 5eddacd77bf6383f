// Every tolerance that the judge uses. They follow from the rounding floor, never from the case.
// docs/method.md gives the measured floors beneath them.
#pragma once

#include <string>

#include "reference/optimizer.h"

namespace tunefork {

// A tensor passes if |observed - expected| <= relative * |expected| + absolute * |all expected tensors|,
// and all of them together if their best-fit scale is within `scale` of 1.
struct Tolerances {
  double relative = 0;
  double absolute = 0;
  double scale = 0;
};

inline constexpr Tolerances exactly{};

// An error of 0.1% in a tensor that holds 1% of the norm is three times this. The order of a GPU's sums
// changes a result by no more than their rounding does.
inline constexpr Tolerances fp32_tolerances{1e-4, 2e-6, 1e-4};

constexpr Tolerances half_precision_tolerances(double roundoff) {
  return {32 * roundoff, 4 * roundoff, 6 * roundoff};
}

// Trained weights have outlying activations, which amplify rounding: SmolLM2's own fp32 gradients can be
// 2e-4 from its float64 ones, and 7e-4 under an adapter (tests/confirmations/trained_weights_rounding.py).
inline constexpr Tolerances published_fp32_tolerances{5e-3, 1e-4, 1e-3};

// For what a forward and backward pass give.
inline Tolerances tolerances_of(const Job& job) {
  const Precision precision = job.numerics.precision;
  if (precision == Precision::fp32)
    return job.shape.size == Size::published ? published_fp32_tolerances : fp32_tolerances;
  const bool eight_bits = precision == Precision::bf16 || precision == Precision::bf16_autocast;
  return half_precision_tolerances(eight_bits ? 0x1p-8 : 0x1p-11);
}

// For the updates of an optimizer that rounds by design. docs/method.md says how near correct jobs come.
inline Tolerances tolerances_for(Rounding rounding) {
  return rounding == Rounding::none ? fp32_tolerances : Tolerances{0.1, 0.002, 0.02};
}

// How far storing a weight in this dtype may move it, relative to its size.
inline double storage_roundoff(const std::string& dtype) {
  if (dtype == "bfloat16") return 0x1p-8;
  return dtype == "float16" ? 0x1p-11 : 0x1p-23;  // fp32: AdamW rounds twice
}

// The rounding noise in one element of a gradient, relative to the root mean square of all of them.
inline double gradient_noise(const Job& job) { return tolerances_of(job).relative / 10; }

// Dropout's masks and GRPO's samples are random. What a sound generator does less often than e to the minus
// this, once in 500 million, is a fault.
inline constexpr double beyond_chance = 20;

// Old releases log four decimals, and new ones four digits.
inline constexpr double logged_absolute = 1e-4;
inline constexpr double logged_relative = 5e-4;

inline constexpr double rate_relative = 1e-6;

// NF4 is off by 9% on average; a wrong order of codes is off by 140%.
inline constexpr Tolerances nf4_tolerances{0.15, 0, 0.05};

}  // namespace tunefork
