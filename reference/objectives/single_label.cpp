// Each row is of one class.
#include "reference/objectives/classifier.h"

namespace tunefork::definitions {

Objective single_label() {
  Objective objective = classifier("a single-label head", "cross_entropy");
  objective.loading = [](const Job& job) { return classifier_loading(job, "single_label_classification"); };
  objective.target = [](const Job& job, int index, Random&) {
    return std::vector{static_cast<double>((index + job.seed) % job.objective.classes)};
  };
  objective.labels = [](const Row& row) { return OrderedJson(static_cast<int>(row.target.at(0))); };
  objective.loss = [](const Pass& pass, const Row& row, const Tensor& logits) {
    const Tensor label = at::tensor(row.target, at::kDouble).to(at::kLong);
    return RowLoss{cross_entropy(logits.unsqueeze(0), label, pass.job.objective.label_smoothing), 1};
  };
  return objective;
}

}  // namespace tunefork::definitions
