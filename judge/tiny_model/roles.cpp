#include "judge/tiny_model/roles.h"

#include <fmt/format.h>

#include <algorithm>

#include "fixtures/model_types.h"

namespace tunefork {

std::string oracle_role(const Misreading& misreading) {
  return fmt::format("oracle{}{}{}", misreading.batched ? "-batched" : "",
                     misreading.default_attention ? "-default-attention" : "",
                     misreading.labels_not_shifted ? "-labels-not-shifted" : "");
}

bool is_listed(const Job& job) {
  const ModelTypes& known = known_model_types();
  return job.shape.config.empty() &&
         std::ranges::count(job.objective.head == Head::causal ? known.causal : known.classifiers,
                            job.shape.id) > 0;
}

bool has_default_as_control(const Job& job) {
  Job by_default = job;
  by_default.shape.config.clear();
  return !job.shape.config.empty() && is_listed(by_default) && tiny_limits(job.shape.id).no_model.empty();
}

}  // namespace tunefork
