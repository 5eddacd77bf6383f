#include "judge/causes/descents.h"

#include "reference/parameters.h"

namespace tunefork {

std::vector<std::pair<Cause, Descent>> wrong_descents(const Job& job) {
  std::vector<std::pair<Cause, Descent>> all;
  Tensors zeros;
  std::set<std::string> everything;
  std::set<std::string> but_biases;
  for (const Parameter& parameter : job_parameters(job)) {
    if (parameter.trainable) zeros[parameter.name] = Values(elements(parameter));
    everything.insert(parameter.name);
    if (parameter.role != Role::bias) but_biases.insert(parameter.name);
  }
  if (optimizer_of(job.optimizer).has_moments) {
    Descent ahead(job, decayed_tensors(job));
    ahead.update(zeros, zeros, 0);
    all.emplace_back(Cause::optimizer_a_step_ahead, ahead);
  }
  if (job.optimizer.first_layer_factor != 1) {
    Job one_group = job;
    one_group.optimizer.first_layer_factor = 1;
    if (job.driver != Driver::accelerate && is_zero(job.layout))
      all.emplace_back(Cause::optimizer_replaced, Descent(one_group, decayed_tensors(one_group)));
    all.emplace_back(Cause::groups_share_a_rate, Descent(one_group, decayed_tensors(job)));
  }
  if (job.optimizer.weight_decay > 0) {
    all.emplace_back(Cause::no_weight_decay, Descent(job, {}));
    all.emplace_back(Cause::norms_decayed, Descent(job, but_biases));
    all.emplace_back(Cause::everything_decayed, Descent(job, everything));
  }
  return all;
}

}  // namespace tunefork
