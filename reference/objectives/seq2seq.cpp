// An encoder reads the row, and a decoder predicts each label from those before it.
#include "reference/objective.h"

namespace tunefork::definitions {

Objective seq2seq() {
  Objective objective = token();
  objective.title = "an encoder and a decoder";
  objective.auto_class = "AutoModelForSeq2SeqLM";
  objective.task_type = "SEQ_2_SEQ_LM";
  objective.loading = nullptr;
  objective.label_ids = [](const Job& job, const Tokens& counted, Random& random) {
    Tokens labels(counted.size() / 2 + 1);  // so that the two sides are padded by different amounts
    for (auto& label : labels) label = random.between(eos_id + 1, job.shape.vocabulary);
    labels.back() = eos_id;
    return labels;
  };
  return objective;
}

}  // namespace tunefork::definitions
