// Next-token prediction.
#include "reference/adapter.h"
#include "reference/adapters/lora_targets.h"
#include "reference/layers.h"
#include "reference/model.h"
#include "reference/objective.h"

namespace tunefork::definitions {
namespace {

Tensor next_token_logits(const Pass& pass, const Tokens&, const Tensor& hidden) {
  const Shape& shape = pass.job.shape;
  const Model& model = model_of(shape);
  const bool tied = (head_follows_embedding(pass.job) && !pass.misreading.unties) || pass.misreading.ties;
  const Tensor logits = linear(pass, "lm_head", hidden, tied ? model.anatomy.embedding : "");
  return model.finish_logits != nullptr && !pass.misreading.raw_logits ? model.finish_logits(shape, logits)
                                                                       : logits;
}

// Wu et al., "On the Generalization of SFT": each token's loss is weighted by its probability, as a constant.
Tensor dynamic_loss(const Tensor& logits, const Tensor& labels) {
  const Tensor log_probability = logits.log_softmax(-1).gather(1, labels.unsqueeze(1));
  return -(log_probability.exp().detach() * log_probability).sum();
}

// Each position predicts the next one's label, so the last virtual token predicts the row's first.
RowLoss next_token_loss(const Pass& pass, const Row& row, const Tensor& logits) {
  const std::int64_t first = prompt_length(pass.job.adapter) - (pass.misreading.labels_not_shifted ? 0 : 1);
  Tokens places;
  Tokens labels;
  for (std::int64_t i = 0; i < std::ssize(row.labels); ++i) {
    if (row.labels[i] == ignored_label || first + i < 0) continue;
    places.push_back(first + i);
    labels.push_back(row.labels[i]);
  }
  const Tensor predicting = logits.index_select(0, at::tensor(places, at::kLong));
  const Tensor wanted = at::tensor(labels, at::kLong);
  return {pass.job.sft.loss == SftLoss::dft
              ? dynamic_loss(predicting, wanted)
              : cross_entropy(predicting, wanted, pass.job.objective.label_smoothing),
          static_cast<double>(labels.size())};
}

}  // namespace

Objective causal() {
  return {.title = "a causal head",
          .auto_class = "AutoModelForCausalLM",
          .task_type = "CAUSAL_LM",
          .plain_loss = "cross_entropy",
          .labels = [](const Row& row) { return OrderedJson(row.labels); },
          .logits = next_token_logits,
          .loss = next_token_loss};
}

}  // namespace tunefork::definitions
