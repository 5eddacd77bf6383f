#include "reference/descent.h"

#include <algorithm>
#include <numbers>

#include "reference/model.h"
#include "reference/parameter_list.h"
#include "reference/parameters.h"

namespace tunefork {

Tensors clipped(const Tensors& gradients, double limit) {
  const double size = norm(gradients);
  Tensors result;
  add_scaled(result, gradients, limit > 0 && size > limit ? limit / size : 1);
  return result;
}

int first_decaying_step(const Job& job) {
  return std::max(job.optimizer.warmup, total_steps(job) - job.optimizer.decay_steps);
}

double scheduled_rate(const Job& job, double updates) {
  const OptimizerSettings& optimizer = job.optimizer;
  if (updates < optimizer.warmup) return optimizer.rate * updates / optimizer.warmup;
  const double progress = (updates - optimizer.warmup) / std::max(1, total_steps(job) - optimizer.warmup);
  const auto half_wave = [](double part) { return (1 + std::cos(std::numbers::pi * part)) / 2; };
  const auto above_floor = [&](double share) {
    return optimizer.rate * std::lerp(optimizer.floor, 1.0, share);
  };
  switch (optimizer.schedule) {
    case Schedule::linear: return optimizer.rate * std::max(0.0, 1 - progress);
    case Schedule::cosine: return optimizer.rate * half_wave(progress);
    case Schedule::cosine_with_min_lr: return above_floor(half_wave(progress));
    case Schedule::polynomial: return above_floor(std::pow(std::max(0.0, 1 - progress), optimizer.power));
    case Schedule::warmup_stable_decay:
      return optimizer.rate *
             half_wave(std::clamp((updates - first_decaying_step(job)) / optimizer.decay_steps, 0.0, 1.0));
    case Schedule::inverse_sqrt: {
      const double timescale = optimizer.warmup > 0 ? optimizer.warmup : default_timescale;
      return optimizer.rate * std::sqrt(timescale / (timescale + updates - optimizer.warmup));
    }
    case Schedule::constant: break;
  }
  return optimizer.rate;
}

std::string first_layer_of(const Job& job) { return numbered(model_of(job.shape).anatomy.layers, 0); }

std::set<std::string> decayed_tensors(const Job& job) {
  std::set<std::string> names;
  for (const Parameter& parameter : job_parameters(job)) {
    const bool exempt = parameter.role == Role::norm || parameter.role == Role::bias;
    if (!exempt || job.sharding.own_optimizer || builds_optimizer(job)) names.insert(parameter.name);
  }
  return names;
}

bool keeps_state_in_8_bits(const Job& job) {
  const int shards = is_fsdp(job.layout) ? ranks(job.layout) : 1;
  return optimizer_of(job.optimizer).rounding == Rounding::state_in_8_bits &&
         std::ranges::any_of(job_parameters(job), [&](const Parameter& own) {
           return own.trainable && own.role != Role::embedding && elements(own) >= shards * least_in_8_bits;
         });
}

Descent::Descent(const Job& job, std::set<std::string> decayed)
    : settings_(job.optimizer), decayed_(std::move(decayed)), first_layer_(first_layer_of(job)) {
  for (const Parameter& parameter : job_parameters(job)) states_[parameter.name].shape = parameter.shape;
}

Tensors Descent::update(const Tensors& weights, const Tensors& gradients, double rate) {
  Tensors change;
  for (const auto& [name, gradient] : gradients) {
    OptimizerState& state = states_[name];
    ++state.updates;
    Values direction = optimizer_of(settings_).direction(settings_, gradient, state);
    if (decayed_.contains(name)) direction += settings_.weight_decay * weights.at(name);
    change[name] = -rate_of(name, rate) * direction;
  }
  return change;
}

double Descent::rate_of(const std::string& name, double rate) const {
  return name.starts_with(first_layer_) ? rate * settings_.first_layer_factor : rate;
}

std::set<std::string> Descent::rounded_tensors(bool as_one) const {
  std::set<std::string> names;
  for (const auto& [name, state] : states_) {
    const bool is_expert = name.find(".experts.") != std::string::npos;  // newer releases store them as one
    if (is_rounded(optimizer_of(settings_), state, as_one || is_expert)) names.insert(name);
  }
  return names;
}

void Descent::allow_for_rounding(const Tensors& observed, double rate, bool as_one, Tensors& expected) const {
  for (const std::string& name : rounded_tensors(as_one)) {
    const double own = rate_of(name, rate);
    Values& values = expected.at(name);
    if (own > 0 && observed.contains(name) && observed.at(name).size() == values.size())
      values += own * optimizer_of(settings_).left_to_rounding(states_.at(name),
                                                               (observed.at(name) - values) / own);
  }
}

void Descent::forget_moments() {
  for (auto& [name, state] : states_) state = {state.shape, state.updates};
}

Tensors Descent::sensitivity(double noise, double rate) const {
  Tensors slack;
  for (const auto& [name, state] : states_) {
    if (state.divisor.size() > 0) slack[name] = 2 * rate_of(name, rate) * noise / (state.divisor + noise);
  }
  return slack;
}

}  // namespace tunefork
