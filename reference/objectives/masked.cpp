// Devlin et al., "BERT": some tokens were replaced, and each of those positions predicts its original.
#include "reference/objective.h"

namespace tunefork::definitions {

Objective masked() {
  Objective objective = token();
  objective.title = "a head for masked tokens";
  objective.auto_class = "AutoModelForMaskedLM";
  objective.task_type = "";
  objective.loading = nullptr;
  objective.label_ids = [](const Job& job, const Tokens& counted, Random& random) {
    Tokens labels = counted;
    for (auto& label : labels)
      label = label == ignored_label ? label : random.between(eos_id + 1, job.shape.vocabulary);
    return labels;
  };
  return objective;
}

}  // namespace tunefork::definitions
