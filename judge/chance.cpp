#include "judge/chance.h"

#include <algorithm>

#include "judge/claims.h"
#include "judge/tolerances.h"

namespace tunefork {
namespace {

bool is_open(const JudgedClaim& claim) {
  return claim.outcome == Outcome::error || std::ranges::count(claim.causes, unexplained) > 0;
}

const JudgedClaim* gradients_in(const Verdict& verdict) {
  const auto found = std::ranges::find(verdict.claims, name(Claim::gradients), &JudgedClaim::id);
  return found == verdict.claims.end() ? nullptr : &*found;
}

bool names(const Verdict& verdict, const std::string& cause) {
  return std::ranges::any_of(
      verdict.claims, [&](const JudgedClaim& claim) { return std::ranges::count(claim.causes, cause) > 0; });
}

bool has_causes_of(const Verdict& verdict, const Verdict& earlier) {
  return std::ranges::all_of(earlier.claims, [&](const JudgedClaim& claim) {
    return std::ranges::all_of(claim.causes, [&](const std::string& cause) {
      return cause == unexplained || names(verdict, cause);
    });
  });
}

}  // namespace

bool could_be_chance(const Job& job, const Verdict& verdict) {
  // The stack's own model is in fp32 too, and a few tiny ones magnify the rounding of another kernel.
  const bool rounds_otherwise = has_own_oracle(job) && job.kernels != KernelSettings{};
  const Rounding rounding = optimizer_of(job.optimizer).rounding;
  const auto is_chance = [&](const JudgedClaim& claim) {
    if (claim.outcome != Outcome::fail) return false;
    // Muon works in bf16, whose rounding can rescale the update of a matrix with few rows.
    if (claim.id == name(Claim::updates))
      return rounding == Rounding::matrices_in_bf16 && claim.error <= tolerances_for(rounding).relative;
    return claim.id == name(Claim::gradients) && (arithmetic_of(job) != "float32" || rounds_otherwise);
  };
  return std::ranges::any_of(verdict.claims, is_open) &&
         std::ranges::all_of(verdict.claims,
                             [&](const JudgedClaim& claim) { return !is_open(claim) || is_chance(claim); });
}

std::optional<Job> in_full_precision(const Job& job) {
  const bool needs_half = job.numerics.overflow || job.model.attention == Attention::flash ||
                          job.kernels.head == FusedHead::cut_cross_entropy ||
                          job.model.sdpa_kernel != SdpaKernel::unwatched ||
                          job.model.hub_kernels != HubKernels::none || !job.sharding.deepspeed_config.empty();
  if (arithmetic_of(job) == "float32" || needs_half) return std::nullopt;
  Job exact = job;
  exact.numerics = {};
  exact.sharding.fp32_accumulation = false;
  return exact;
}

bool may_replace(const Job& job, const Verdict& first, const std::optional<Verdict>& exact,
                 const Verdict& other) {
  if (other.outcome == Outcome::error || std::ranges::any_of(other.claims, is_open)) return false;
  if (!has_causes_of(other, first)) return false;
  if (exact) {
    const JudgedClaim* in_fp32 = gradients_in(*exact);
    if (in_fp32 == nullptr || in_fp32->outcome == Outcome::error) return false;
    const auto is_named = [&](const std::string& cause) { return names(other, cause); };
    if (in_fp32->outcome == Outcome::fail && !std::ranges::all_of(in_fp32->causes, is_named)) return false;
  }

  const JudgedClaim* before = gradients_in(first);
  if (before == nullptr || before->error <= tolerances_of(job).relative) return true;
  const JudgedClaim* after = gradients_in(other);
  return after != nullptr && after->outcome == Outcome::fail;
}

}  // namespace tunefork
