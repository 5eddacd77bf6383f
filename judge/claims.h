// What a case asserts. It passes only if each of its claims was held against evidence, and held.
#pragma once

#include <string>
#include <vector>

#include "records/job.h"

namespace tunefork {

// In the order in which they are judged and told. docs/method.md gives the evidence of each.
enum class Claim {
  finishes,
  refusal,
  delivery,
  strategy,
  offload,
  precision,
  tf32,
  attention,
  sdpa_kernel,
  hub_kernels,
  fused_kernels,
  compilation,
  checkpointing,
  optimizer_kernel,
  optimizer_state,
  loader,
  saving,
  start,
  rows,
  sampling,
  uninterrupted_run,
  schedule,
  loss_scaling,
  dropout,
  gradients,
  logits,
  logs,
  updates,
  final_weights,
  ranks_agree,
  evaluation,
  frozen,
  resume,
  reload,
  shuffling,
};

// The claims of a job, which follow from its settings and never from what its trace happens to hold. Only a
// job that may be refused has two lists, and `refused` chooses between them.
std::vector<Claim> claims_of(const Job& job, bool refused = false);

// Its id in results.json.
std::string name(Claim claim);
// As in "Cannot judge the gradients".
std::string subject_of(Claim claim);

}  // namespace tunefork
