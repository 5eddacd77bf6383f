// Recognises gradients that were clipped by the wrong norm.
#include <algorithm>

#include "judge/checks.h"

namespace tunefork {

std::vector<std::string> clipping_causes(const Job& job, const Tensors& observed, const Tensors& unclipped) {
  const double tolerance = 100 * limits_of(job).relative;
  std::vector<double> factors;
  for (const auto& [name, values] : unclipped) {
    if (!observed.contains(name) || observed.at(name).size() != values.size()) return {};
    const double typical = norm(values) / std::sqrt(values.size());
    if (norm(values) < tolerance * norm(unclipped)) continue;
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (std::abs(values[i]) < typical) continue;  // a small element's factor is mostly rounding
      const double factor = observed.at(name)[i] / values[i];
      if (std::ranges::none_of(factors,
                               [&](double known) { return std::abs(factor - known) <= tolerance * known; }))
        factors.push_back(factor);
      if (factor <= 0 || std::ssize(factors) > ranks(job.layout)) return {};
    }
  }
  if (factors.empty()) return {};
  if (factors.size() > 1) return {"clipped-by-shard"};
  return {std::abs(factors.front() - 1) <= tolerance ? "not-clipped" : "clipped-to-wrong-norm"};
}

}  // namespace tunefork
