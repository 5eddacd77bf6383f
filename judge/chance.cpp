#include "judge/chance.h"

#include <algorithm>

#include "judge/claims.h"
#include "judge/tolerances.h"

namespace tunefork {
namespace {

// At a low rate, dropout may also happen to drop nothing that matters.
bool is_open(const JudgedClaim& claim) {
  return claim.outcome == Outcome::error ||
         (claim.id == name(Claim::dropout) && claim.outcome == Outcome::fail) ||
         std::ranges::count(claim.causes, unexplained) > 0;
}

}  // namespace

bool could_be_chance(const Job& job, const Verdict& verdict) {
  const auto is_chance = [&](const JudgedClaim& claim) {
    return claim.outcome == Outcome::fail &&
           (claim.id == name(Claim::dropout) ||
            (claim.id == name(Claim::gradients) && arithmetic_of(job) != "float32"));
  };
  return std::ranges::any_of(verdict.claims, is_open) &&
         std::ranges::all_of(verdict.claims,
                             [&](const JudgedClaim& claim) { return !is_open(claim) || is_chance(claim); });
}

bool may_replace(const Job& job, const Verdict& first, const Verdict& other) {
  if (other.outcome == Outcome::error || std::ranges::any_of(other.claims, is_open)) return false;
  const auto gradients_in = [](const Verdict& verdict) {
    return std::ranges::find(verdict.claims, name(Claim::gradients), &JudgedClaim::id);
  };
  const auto before = gradients_in(first);
  const auto after = gradients_in(other);
  if (before == first.claims.end() || before->error <= tolerances_of(job).relative) return true;
  return after != other.claims.end() && after->outcome == Outcome::fail;
}

}  // namespace tunefork
