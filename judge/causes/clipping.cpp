// Recognises gradients that were clipped by the wrong norm.
#include <algorithm>

#include "judge/checks/checks.h"

namespace tunefork {
namespace {

// Whether the elements were shrunk by several factors, and by no more than there are ranks.
bool shrunk_by_shard(const Job& job, const Tensors& observed, const Tensors& unclipped) {
  const double tolerance = 100 * tolerances_of(job).relative;
  std::vector<double> factors;
  for (const auto& [name, values] : unclipped) {
    const double typical = norm(values) / std::sqrt(values.size());
    if (norm(values) < tolerance * norm(unclipped)) continue;
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (std::abs(values[i]) < typical) continue;  // a small element's factor is mostly rounding
      const double factor = observed.at(name)[i] / values[i];
      if (std::ranges::none_of(factors,
                               [&](double known) { return std::abs(factor - known) <= tolerance * known; }))
        factors.push_back(factor);
      if (factor <= 0 || factor > 1 + tolerance || std::ssize(factors) > ranks(job.layout)) return false;
    }
  }
  return factors.size() > 1;
}

}  // namespace

Causes clipping_causes(const Job& job, const Tensors& observed, const Tensors& unclipped, double limit) {
  const Tolerances tolerances = tolerances_of(job);
  const Comparison comparison = compare(observed, unclipped, tolerances);
  if (comparison.agrees()) return {Cause::not_clipped};
  if (comparison.flaw != Flaw::scale && comparison.flaw != Flaw::direction) return {};
  // Clipping never enlarges. Below the limit, a smaller gradient may have any other reason.
  if (comparison.scale <= 0 || comparison.scale >= 1 || norm(unclipped) <= limit) return {};
  Tensors shrunk;
  add_scaled(shrunk, unclipped, comparison.scale);
  if (compare(observed, shrunk, tolerances).agrees()) return {Cause::clipped_to_wrong_norm};
  const bool each_within = norm(observed) <= std::sqrt(ranks(job.layout)) * limit * (1 + tolerances.relative);
  const bool complete =
      std::ranges::all_of(unclipped, [&](const auto& entry) { return observed.contains(entry.first); });
  if (each_within && complete && shrunk_by_shard(job, observed, unclipped)) return {Cause::clipped_by_shard};
  return {};
}

}  // namespace tunefork
