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
    if (claim.outcome != Outcome::fail) return false;
    return claim.id == name(Claim::dropout) ||
           (claim.id == name(Claim::gradients) && arithmetic_of(job) != "float32" &&
            claim.error <= tolerances_of(job).relative);
  };
  return std::ranges::any_of(verdict.claims, is_open) &&
         std::ranges::all_of(verdict.claims,
                             [&](const JudgedClaim& claim) { return !is_open(claim) || is_chance(claim); });
}

bool is_explained(const Verdict& verdict) {
  return verdict.outcome != Outcome::error && std::ranges::none_of(verdict.claims, is_open);
}

}  // namespace tunefork
