// A job's updates, one after another: clipping, the schedule, weight decay and its optimizer.
#pragma once

#include <set>

#include "reference/optimizer.h"

namespace tunefork {

// The gradients, scaled down if their global norm is above `limit`. A limit of 0 is none.
Tensors clipped(const Tensors& gradients, double limit);

// The steps after which inverse_sqrt has fallen by the root of 2, if there is no warm-up to go by.
inline constexpr int default_timescale = 10'000;
// Of warmup_stable_decay, from 0.
int first_decaying_step(const Job& job);
// The learning rate after `updates` updates.
double scheduled_rate(const Job& job, double updates);

// How the names of the first layer's tensors start.
std::string first_layer_of(const Job& job);

// Trainer decays all but biases and norms. An optimizer that DeepSpeed or the user builds decays everything.
std::set<std::string> decayed_tensors(const Job& job);

// Whether the optimizer should, for any of the job's tensors. Trainer keeps that of embeddings in 32 bits.
bool keeps_state_in_8_bits(const Job& job);

class Descent {
 public:
  Descent(const Job& job, std::set<std::string> decayed);

  // What the next update adds to the weights. A tensor without a gradient sits it out. `rate` is that of the
  // first parameter group.
  Tensors update(const Tensors& weights, const Tensors& gradients, double rate);

  // How far each element of the last update could move if its gradient were off by `noise`. Adam divides
  // by the gradient's size, so where that is near zero, rounding decides the direction of a whole step.
  Tensors sensitivity(double noise, double rate) const;

  // Those whose last update the optimizer rounds by design. ZeRO gives it all tensors `as_one`.
  std::set<std::string> rounded_tensors(bool as_one) const;

  // Moves the last update toward the one that was observed, as far as the optimizer's rounding decides it.
  void allow_for_rounding(const Tensors& observed, double rate, bool as_one, Tensors& expected) const;

  // As after loading a state that holds the counts of updates and nothing else.
  void forget_moments();

 private:
  double rate_of(const std::string& name, double rate) const;

  OptimizerSettings settings_;
  std::set<std::string> decayed_;
  std::string first_layer_;
  std::map<std::string, OptimizerState> states_;
};

}  // namespace tunefork
