#include "judge/comparison.h"

#include <algorithm>
#include <limits>
#include <optional>

#include "base/errors.h"

namespace tunefork {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

// observed - expected, less what the slack forgives.
Values error_of(const Values& observed, const Values& expected, const Values* slack) {
  Values error = observed - expected;
  for (std::size_t i = 0; slack != nullptr && i < error.size(); ++i)
    error[i] -= std::clamp(error[i], -(*slack)[i], (*slack)[i]);
  return error;
}

}  // namespace

Comparison compare(const Tensors& observed, const Tensors& expected, const Tolerances& tolerances,
                   const Tensors& slack) {
  const double whole = norm(expected);
  if (expected.empty() || !std::isfinite(whole))
    throw CannotJudge("the reference gave nothing finite to compare with");

  Comparison result{.tensors = std::ssize(expected), .excess = -1};
  double along = 0;  // the error's part in the direction of the expected tensors
  double squares = 0;
  std::vector<PlottedTensor> each;
  std::optional<Comparison> absent;
  for (const auto& [name, wanted] : expected) {
    const auto found = observed.find(name);
    const auto broken = [&](Flaw flaw) {
      return Comparison{flaw, result.tensors, name, infinity, tolerances.relative, infinity, 0, {}, infinity};
    };
    if (found != observed.end() && found->second.size() != wanted.size()) return broken(Flaw::wrong_size);
    const Values error = error_of(found == observed.end() ? Values(wanted.size()) : found->second, wanted,
                                  slack.contains(name) ? &slack.at(name) : nullptr);
    const double distance = norm(error);
    if (!std::isfinite(distance) && whole > std::numeric_limits<float>::max())
      throw CannotJudge("the job diverges, so that even the right values are too large for fp32");
    if (!std::isfinite(distance)) return broken(Flaw::not_finite);
    const double allowed = tolerances.relative * norm(wanted) + tolerances.absolute * whole;
    if (distance > allowed && found == observed.end() && !absent) absent = broken(Flaw::absent);
    along += dot(error, wanted);
    squares += distance * distance;

    const double excess = distance == 0 ? 0 : distance / allowed;
    const double unit =
        std::max({norm(wanted), tolerances.absolute * whole, std::numeric_limits<double>::min()});
    each.push_back({name, distance / unit, allowed / unit});
    if (excess <= result.excess) continue;
    result = {Flaw::none, result.tensors, name, distance / unit, allowed / unit, excess};
  }

  const double overall = squares == 0 ? 0 : std::sqrt(squares) / whole;
  if (absent) {
    absent->overall = overall;
    return *absent;
  }
  const double drift = whole > 0 ? along / (whole * whole) : 0;
  result.scale = 1 + drift;
  if (result.excess <= 1 && std::abs(drift) > tolerances.scale * result.excess) {
    result = {Flaw::none,      result.tensors,   "all tensors",
              std::abs(drift), tolerances.scale, std::abs(drift) / tolerances.scale,
              result.scale};
    each.push_back({result.tensor, result.error, result.tolerance});
  }
  result.each = std::move(each);
  result.overall = overall;
  if (result.excess <= 1) return result;
  const double across = std::sqrt(std::max(0.0, squares - drift * along));
  constexpr double shows_in_three_decimals = 5e-4;
  const bool rescaled =
      result.scale > 0 && std::abs(drift) > std::max(tolerances.scale, shows_in_three_decimals);
  result.flaw =
      rescaled && across <= tolerances.relative * result.scale * whole ? Flaw::scale : Flaw::direction;
  return result;
}

}  // namespace tunefork
