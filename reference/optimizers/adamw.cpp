// Loshchilov and Hutter, "Decoupled Weight Decay Regularization", algorithm 2.
#include "reference/optimizer.h"

namespace tunefork::definitions {
namespace {

Values adam_direction(const OptimizerSettings& settings, const Values& gradient, OptimizerState& state) {
  Values& mean = state.moments.try_emplace("mean", gradient.size()).first->second;
  Values& square = state.moments.try_emplace("square", gradient.size()).first->second;
  mean = settings.beta1 * mean + (1 - settings.beta1) * gradient;
  square = settings.beta2 * square + (1 - settings.beta2) * gradient * gradient;
  state.divisor = std::sqrt(square / (1 - std::pow(settings.beta2, state.updates))) + settings.epsilon;
  state.divisor[square == 0.0] = INFINITY;
  return mean / (1 - std::pow(settings.beta1, state.updates)) / state.divisor;
}

Keywords adam_arguments(const OptimizerSettings& settings) {
  return {{"adam_beta1", settings.beta1}, {"adam_beta2", settings.beta2}, {"adam_epsilon", settings.epsilon}};
}

Keywords plain_adam_arguments(const OptimizerSettings& settings) {
  return {{"betas", std::vector{settings.beta1, settings.beta2}}, {"eps", settings.epsilon}};
}

}  // namespace

Optimizer adamw() {
  return {.name = "adamw_torch",
          .plain_class = "torch.optim.AdamW",
          .has_moments = true,
          .arguments = adam_arguments,
          .plain_arguments = plain_adam_arguments,
          .direction = adam_direction};
}

Optimizer adamw_fused() {
  Optimizer optimizer = adamw();
  optimizer.name = "adamw_torch_fused";
  optimizer.is_fused = true;
  optimizer.needs = [](const Job& job) {
    return needs_among({{job.devices != Devices::cuda, Api::fused_adamw_on_cpu}});
  };
  return optimizer;
}

}  // namespace tunefork::definitions
