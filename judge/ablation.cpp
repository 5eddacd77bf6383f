#include "judge/ablation.h"

#include <fmt/format.h>

#include <algorithm>

#include "judge/claims.h"

namespace tunefork {
namespace {

bool is_about_gradients(const JudgedClaim& claim) {
  return claim.id == name(Claim::gradients) || claim.id == name(Claim::final_weights);
}

bool is_unexplained(const JudgedClaim& claim) { return std::ranges::count(claim.causes, unexplained) > 0; }

bool is_accounted_for(const JudgedClaim& claim) {
  return claim.outcome != Outcome::error && !is_unexplained(claim);
}

}  // namespace

std::optional<Ablation> ablation_for(const Job& job, const Verdict& verdict) {
  if (std::ranges::none_of(verdict.claims, [](const JudgedClaim& claim) {
        return is_about_gradients(claim) && is_unexplained(claim);
      }))
    return std::nullopt;
  Job plain = job;
  plain.follow_up = FollowUp::none;
  // Where there are GPUs, TRL chooses its fused head by itself.
  if (job.kernels.head == FusedHead::trl) plain.devices = Devices::cpu;
  plain.kernels = {};
  if (job.model.attention == Attention::flash && job.model.hub_kernels == HubKernels::none)
    plain.model.attention = Attention::eager;
  if (plain.kernels != job.kernels || plain.model != job.model)
    return Ablation{plain, Cause::kernel_changes_gradients, "the faster kernels"};
  if (mesh_of(job.layout).sharers == 1) return std::nullopt;
  plain.layout = data_ranks(job.layout) == 1 ? Layout{} : Layout{Strategy::ddp, data_ranks(job.layout)};
  plain.sharding = {};
  return Ablation{plain, Cause::splitting_changes_gradients, "splitting the layers or rows"};
}

void apply_ablation(const Ablation& ablation, const Verdict& without, Verdict& verdict) {
  const auto gradients = std::ranges::find_if(without.claims, is_about_gradients);
  if (gradients == without.claims.end() || !is_accounted_for(*gradients)) {
    verdict.notes.push_back(fmt::format("Without {}: {}", ablation.setting, without.summary));
    return;
  }
  const std::string cause = name(ablation.cause);
  for (JudgedClaim& claim : verdict.claims) {
    const auto own = std::ranges::find(without.claims, claim.id, &JudgedClaim::id);
    if (own != without.claims.end() && is_accounted_for(*own))
      std::ranges::replace(claim.causes, std::string(unexplained), cause);
  }
  if (std::ranges::none_of(verdict.claims, is_unexplained)) std::erase(verdict.causes, unexplained);
  verdict.causes.push_back(cause);
  verdict.notes.push_back(fmt::format("Without {}, the gradients {}.", ablation.setting,
                                      gradients->causes.empty() ? "are right" : "have only a known defect"));
}

}  // namespace tunefork
