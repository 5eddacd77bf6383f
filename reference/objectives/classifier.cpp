#include "reference/objectives/classifier.h"

#include <algorithm>

#include "reference/adapter.h"
#include "reference/model.h"

namespace tunefork::definitions {
namespace {

std::vector<Parameter> classifier_head(const Job& job) {
  const Model& model = model_of(job.shape);
  ParameterList list(job.shape);
  list.linear(model.anatomy.classifier, job.shape.hidden, job.objective.classes, model.is_encoder);
  return list.parameters;
}

// The token at which a decoder's classifier reads: the last one that is not the pad token.
std::int64_t pooled_token(const Pass& pass, const Tokens& tokens) {
  const auto is_pad = [&](std::int64_t token) { return token == pad_id(pass.job); };
  switch (pass.misreading.pooling) {
    case Pooling::last_position: return std::ssize(tokens) - 1;
    case Pooling::before_first_pad: return std::ranges::find_if(tokens, is_pad) - tokens.begin() - 1;
    case Pooling::last_token: break;
  }
  return tokens.rend() - std::find_if_not(tokens.rbegin(), tokens.rend(), is_pad) - 1;
}

Tensor pooled_logits(const Pass& pass, const Tokens& tokens, const Tensor& hidden) {
  const Model& model = model_of(pass.job.shape);
  const std::int64_t read =
      model.is_encoder ? 0 : prompt_length(pass.job.adapter) + pooled_token(pass, tokens);
  return linear(pass, model.anatomy.classifier,
                dropout(pass, "dropout", hidden[read], model.is_encoder ? pass.job.model.dropout : 0));
}

}  // namespace

Objective classifier(const std::string& title, const std::string& plain_loss) {
  return {.title = title,
          .auto_class = "AutoModelForSequenceClassification",
          .task_type = "SEQ_CLS",
          .plain_loss = plain_loss,
          .head = classifier_head,
          .labels = [](const Row& row) { return OrderedJson(row.target); },
          .logits = pooled_logits};
}

Keywords classifier_loading(const Job& job, const char* problem_type) {
  return {{"num_labels", job.objective.classes}, {"problem_type", problem_type}};
}

}  // namespace tunefork::definitions
