#include "reference/descent.h"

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

double scheduled_rate(const Job& job, double updates) {
  const OptimizerSettings& optimizer = job.optimizer;
  if (updates < optimizer.warmup) return optimizer.rate * updates / optimizer.warmup;
  const double progress = (updates - optimizer.warmup) / std::max(1, total_steps(job) - optimizer.warmup);
  switch (optimizer.schedule) {
    case Schedule::linear: return optimizer.rate * std::max(0.0, 1 - progress);
    case Schedule::cosine: return optimizer.rate * (1 + std::cos(std::numbers::pi * progress)) / 2;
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
