#include "judge/claims.h"

#include <algorithm>
#include <utility>

#include "records/refusal.h"
#include "reference/descent.h"
#include "reference/parameters.h"

namespace tunefork {
namespace {

struct ClaimNames {
  const char* id;
  const char* subject;
};

ClaimNames names_of(Claim claim) {
  switch (claim) {
    case Claim::finishes: return {"finishes", "whether the job finishes"};
    case Claim::refusal: return {"refusal", "whether the bad input is refused"};
    case Claim::delivery: return {"delivery", "what arrived"};
    case Claim::strategy: return {"strategy", "which strategy ran"};
    case Claim::offload: return {"offload", "the offloading"};
    case Claim::precision: return {"precision", "the precision"};
    case Claim::tf32: return {"tf32", "whether TF32 ran"};
    case Claim::attention: return {"attention", "which attention kernel ran"};
    case Claim::sdpa_kernel: return {"sdpa-kernel", "which of SDPA's kernels ran"};
    case Claim::hub_kernels: return {"hub-kernels", "the kernels from the Hub"};
    case Claim::fused_kernels: return {"fused-kernels", "whether the fused kernels ran"};
    case Claim::compilation: return {"compilation", "whether the model ran compiled"};
    case Claim::checkpointing: return {"checkpointing", "gradient checkpointing"};
    case Claim::optimizer_kernel: return {"optimizer-kernel", "whether the fused optimizer ran"};
    case Claim::optimizer_state: return {"optimizer-state", "how the optimizer keeps its state"};
    case Claim::sampling: return {"sampling", "the sampled completions"};
    case Claim::loader: return {"loader", "which kind of loader ran"};
    case Claim::saving: return {"saving", "whether the checkpoint was written"};
    case Claim::start: return {"start", "the initial weights"};
    case Claim::rows: return {"rows", "the rows of each step"};
    case Claim::uninterrupted_run: return {"uninterrupted-run", "the run that the second is compared with"};
    case Claim::schedule: return {"schedule", "the learning rates"};
    case Claim::loss_scaling: return {"loss-scaling", "which fp16 steps were skipped"};
    case Claim::dropout: return {"dropout", "whether dropout ran"};
    case Claim::gradients: return {"gradients", "the gradients"};
    case Claim::logits: return {"logits", "the logits"};
    case Claim::logs: return {"logs", "the logs"};
    case Claim::updates: return {"updates", "the optimizer's updates"};
    case Claim::final_weights: return {"final-weights", "the final weights"};
    case Claim::ranks_agree: return {"ranks-agree", "whether the ranks end alike"};
    case Claim::evaluation: return {"evaluation", "the evaluation"};
    case Claim::frozen: return {"frozen", "the frozen weights"};
    case Claim::resume: return {"resume", "the resumed run"};
    case Claim::reload: return {"reload", "the saved model"};
    case Claim::shuffling: return {"shuffling", "the shuffling"};
  }
  __builtin_unreachable();
}

std::vector<Claim> claims_on_a_model(const Job& job) {
  using enum Claim;
  const bool trains = job.task == Task::train;
  const bool watched = trains && job.watch != Watch::final_weights;
  const bool resumes = job.follow_up == FollowUp::resume || job.follow_up == FollowUp::resume_rows;
  // These are about the order of the rows in two runs, and leave the rest to the cases that are about it.
  const bool about_order = job.follow_up == FollowUp::resume_rows || job.follow_up == FollowUp::reseed;
  const Optimizer& optimizer = optimizer_of(job.optimizer);
  const bool fused = optimizer.is_fused && !job.sharding.own_optimizer;
  const bool freezes = !std::ranges::all_of(job_parameters(job), &Parameter::trainable);
  const std::vector<std::pair<Claim, bool>> conditions{
      {finishes, true},
      {strategy, true},
      {offload, trains && job.sharding.offload},
      // A 4-bit layer has a dtype of its own to compute in, which autocast leaves alone.
      {precision, job.adapter.method != Method::qlora},
      {tf32, job.numerics.precision == Precision::tf32},
      {attention, job.model.attention != Attention::by_default},
      {sdpa_kernel, job.model.sdpa_kernel != SdpaKernel::unwatched},
      {hub_kernels, job.model.hub_kernels != HubKernels::none},
      {fused_kernels, trains && uses_gpu_kernels(job.kernels)},
      {compilation, trains && job.kernels.compiler != Compiler::none},
      {checkpointing, trains && job.model.checkpointing != Checkpointing::off && job.model.must_recompute},
      {optimizer_kernel, trains && fused},
      {optimizer_state, trains && (optimizer.is_paged || keeps_state_in_8_bits(job))},
      {loader, trains && (job.loader.by_length || job.loader.dispatch.has_value())},
      {saving, trains && job.save_step > 0 && !resumes},
      {start, trains},
      {rows, trains && !about_order},
      {sampling, watched && job.alignment.grpo.generates},
      {uninterrupted_run, trains && about_order},
      {schedule, trains},
      {loss_scaling, trains && job.numerics.precision == Precision::fp16_autocast},
      {dropout, watched && has_dropout(job)},
      {gradients, watched && !about_order},
      {logits, watched && job.watch == Watch::logits},
      {logs, watched && job.watch == Watch::logs},
      {updates, watched},
      {final_weights, trains && !watched},
      {ranks_agree, trains && ranks(job.layout) > 1},
      {evaluation, !trains || job.evaluation_step > 0},
      {frozen, trains && freezes},
      {resume, resumes},
      {reload, job.follow_up == FollowUp::reload || job.follow_up == FollowUp::merge},
      {shuffling, job.follow_up == FollowUp::reseed}};
  std::vector<Claim> claims;
  for (const auto& [claim, is_made] : conditions) {
    if (is_made) claims.push_back(claim);
  }
  return claims;
}

}  // namespace

std::vector<Claim> claims_of(const Job& job, bool refused) {
  switch (job.task) {
    case Task::copy:
    case Task::collect:
    case Task::collect_natively: return {Claim::finishes, Claim::delivery};
    case Task::train:
    case Task::evaluate:
    case Task::predict: break;
    // These serve a case, and are none.
    case Task::reload:
    case Task::download:
    case Task::describe:
    case Task::instantiate:
    case Task::place:
    case Task::consult:
    case Task::check_gpus: return {Claim::finishes};
  }
  const std::optional<Refusal> refusal = refusal_of(job);
  if (refusal && (refused || refusal->required)) return {Claim::finishes, Claim::refusal};
  return claims_on_a_model(job);
}

std::string name(Claim claim) { return names_of(claim).id; }

std::string subject_of(Claim claim) { return names_of(claim).subject; }

}  // namespace tunefork
