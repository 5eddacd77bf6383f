// Each row is of any number of classes.
#include "reference/objectives/classifier.h"

namespace tunefork::definitions {

Objective multi_label() {
  Objective objective = classifier("a multi-label head", "binary_cross_entropy_with_logits");
  objective.loading = [](const Job& job) { return classifier_loading(job, "multi_label_classification"); };
  objective.target = [](const Job& job, int, Random& random) {
    std::vector<double> target(job.objective.classes);
    for (double& belongs : target) belongs = static_cast<double>(random.between(0, 2));
    return target;
  };
  objective.loss = [](const Pass&, const Row& row, const Tensor& logits) {
    const Tensor target = at::tensor(row.target, at::kDouble);
    return RowLoss{-(target * at::log_sigmoid(logits) + (1 - target) * at::log_sigmoid(-logits)).mean(), 1};
  };
  return objective;
}

}  // namespace tunefork::definitions
