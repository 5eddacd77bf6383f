// Jordan et al., "Muon: An optimizer for hidden layers in neural networks", with AdamW for what is no matrix.
#include <ATen/ops/linalg_matrix_norm.h>
#include <ATen/ops/linalg_svd.h>

#include "reference/optimizer.h"
#include "reference/tensor.h"

namespace tunefork::definitions {
namespace {

constexpr double momentum = 0.95;
constexpr double weak_share = 0x1p-5;  // of a matrix's norm: eight times the rounding of bf16

double factor_for(const OptimizerState& state) {
  return std::sqrt(std::max(1.0, static_cast<double>(state.shape[0]) / static_cast<double>(state.shape[1])));
}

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
  const Values& ahead = state.moments["ahead"] = gradient + momentum * velocity;  // Nesterov's
  return values_of(orthogonalised(tensor_of(ahead).view(state.shape)) * factor_for(state));
}

// The iteration multiplies a small singular value by 484, and so makes a whole step of bf16's rounding in the
// directions where the momentum has next to nothing. It gives no singular value above 1.21.
Values left_to_bf16(const OptimizerState& state, const Values& error) {
  if (!state.moments.contains("ahead") || !std::isfinite(norm(error))) return Values(error.size());
  const Tensor ahead = tensor_of(state.moments.at("ahead")).view(state.shape);
  const auto [left, sizes, right] = at::linalg_svd(ahead, false);
  const auto strong = (sizes > weak_share * ahead.norm()).sum().item<std::int64_t>();
  const Tensor columns = left.narrow(1, 0, strong);
  const Tensor rows = right.narrow(0, 0, strong);
  Tensor part = tensor_of(error).view(state.shape);
  part = part - columns.matmul(columns.t().matmul(part));
  part = part - part.matmul(rows.t()).matmul(rows);
  const bool is_possible = at::linalg_matrix_norm(part, 2).item<double>() <= 2 * 1.21 * factor_for(state);
  return is_possible ? values_of(part) : Values(error.size());
}

}  // namespace

Optimizer muon() {
  return {.plain_class = "MuonWithAdamW",
          .has_moments = true,
          .rounding = Rounding::matrices_in_bf16,
          .needs = [](const Job&) { return Needs{Api::muon}; },
          .plain_arguments = adamw().plain_arguments,
          .direction = muon_direction,
          .left_to_rounding = left_to_bf16};
}

}  // namespace tunefork::definitions
