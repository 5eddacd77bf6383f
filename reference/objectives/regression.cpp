// Each row has a value for each output.
#include "reference/objectives/classifier.h"

namespace tunefork::definitions {

Objective regression() {
  Objective objective = classifier("a regression head", "mse_loss");
  objective.loading = [](const Job& job) { return classifier_loading(job, "regression"); };
  objective.target = [](const Job& job, int, Random& random) {
    std::vector<double> target(job.objective.classes);
    for (double& value : target) value = static_cast<double>(random.between(-64, 64)) / 32;
    return target;
  };
  objective.loss = [](const Pass&, const Row& row, const Tensor& logits) {
    return RowLoss{(logits - at::tensor(row.target, at::kDouble)).square().mean(), 1};
  };
  return objective;
}

}  // namespace tunefork::definitions
