// Each token is of one class.
#include "reference/layers.h"
#include "reference/objective.h"

namespace tunefork::definitions {
namespace {

// Each position predicts its own label.
RowLoss own_label_loss(const Pass& pass, const Row& row, const Tensor& logits) {
  const Tensor labels = at::tensor(row.labels, at::kLong);
  const Tensor places = (labels != ignored_label).nonzero().flatten();
  return {cross_entropy(logits.index_select(0, places), labels.index_select(0, places),
                        pass.job.objective.label_smoothing),
          static_cast<double>(places.numel())};
}

Tokens token_classes(const Job& job, const Tokens& counted, Random& random) {
  Tokens labels = counted;
  for (auto& label : labels)
    label = label == ignored_label ? label : random.between(0, job.objective.classes);
  return labels;
}

}  // namespace

Objective token() {
  return {.title = "a head that classifies each token",
          .auto_class = "AutoModelForTokenClassification",
          .task_type = "TOKEN_CLS",
          .plain_loss = "cross_entropy",
          .loading = [](const Job& job) { return Keywords{{"num_labels", job.objective.classes}}; },
          .label_ids = token_classes,
          .labels = [](const Row& row) { return OrderedJson(row.labels); },
          .loss = own_label_loss};
}

}  // namespace tunefork::definitions
