#include "judge/tiny_model/roles.h"

#include "fixtures/model_types.h"

namespace tunefork {

std::string oracle_role(const Misreading& misreading) {
  std::string role = "oracle";
  for (const auto& [applies, suffix] : {std::pair{misreading.batched, "-batched"},
                                        {misreading.default_attention, "-default-attention"},
                                        {misreading.labels_not_shifted, "-labels-not-shifted"},
                                        {misreading.labels_shifted_twice, "-labels-shifted-twice"},
                                        {misreading.documents_attend, "-packed"},
                                        {misreading.raw_logits, "-raw-logits"},
                                        {misreading.recomputed, "-checkpointed"},
                                        {misreading.bypasses_adapter, "-bypassed"},
                                        {misreading.adapts_after_embedding, "-after-embedding"},
                                        {misreading.cached, "-cached"}}) {
    if (applies) role += suffix;
  }
  return role;
}

bool is_listed(const Job& job) {
  return job.shape.config.empty() && known_model_types().has(job.objective.head, job.shape.id);
}

bool has_default_as_control(const Job& job) {
  Job by_default = job;
  by_default.shape.config.clear();
  return !job.shape.config.empty() && is_listed(by_default) && tiny_limits(job).no_model.empty();
}

}  // namespace tunefork
