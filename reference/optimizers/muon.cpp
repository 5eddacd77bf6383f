// Jordan et al., "Muon: An optimizer for hidden layers in neural networks", with AdamW for what is no matrix.
#include "reference/optimizer.h"
#include "reference/tensor.h"

namespace tunefork::definitions {
namespace {

constexpr double momentum = 0.95;

// Five steps of a quintic Newton-Schulz iteration, which bring every singular value that is not tiny near 1.
Tensor orthogonalised(const Tensor& matrix) {
  Tensor x = matrix / matrix.norm().clamp_min(1e-7);
  for (int step = 0; step < 5; ++step) {
    const Tensor gram = x.matmul(x.t());
    x = 3.4445 * x + (-4.7750 * gram + 2.0315 * gram.matmul(gram)).matmul(x);
  }
  return x;
}

Values muon_direction(const OptimizerSettings& settings, const Values& gradient, OptimizerState& state) {
  if (state.shape.size() != 2) return adamw().direction(settings, gradient, state);
  Values& velocity = state.moments.try_emplace("velocity", gradient.size()).first->second;
  velocity = momentum * velocity + gradient;
  const Tensor ahead = tensor_of(gradient + momentum * velocity).view(state.shape);  // Nesterov's
  const double tallness = static_cast<double>(state.shape[0]) / static_cast<double>(state.shape[1]);
  return values_of(orthogonalised(ahead) * std::sqrt(std::max(1.0, tallness)));
}

}  // namespace

Optimizer muon() {
  return {.plain_class = "MuonWithAdamW",
          .has_moments = true,
          .rounding = Rounding::matrices_in_bf16,
          .needs = [](const Job&) { return Needs{Api::muon}; },
          .plain_arguments = adamw().plain_arguments,
          .direction = muon_direction};
}

}  // namespace tunefork::definitions
