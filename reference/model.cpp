#include "reference/model.h"

#include <algorithm>

#include "fixtures/parameters.h"

namespace tunefork {
namespace {

using Body = Tensor (*)(const Pass&, Tensor);

Body body_of(Architecture architecture) {
  switch (architecture) {
    case Architecture::falcon:
    case Architecture::falcon2: return falcon;
    case Architecture::gpt_bigcode:
    case Architecture::gpt2: return gpt;
    case Architecture::bert: return bert;
    default: return llama;
  }
}

std::int64_t prompt_length(const Job& job) {
  return job.adapter.method == Method::prompt ? job.adapter.virtual_tokens : 0;
}

// The place of each token, virtual ones first. A packed row's documents each start from 0.
Tensor positions_of(const Job& job, const Row& row, std::int64_t tokens, std::int64_t gap) {
  if (!row.positions.empty()) return at::tensor(row.positions, at::kLong);
  const std::int64_t first = uses_virtual_tokens(job.adapter) ? job.adapter.virtual_tokens + gap : 0;
  return at::cat({at::arange(prompt_length(job)), at::arange(first, first + tokens)});
}

// Nothing attends to what lies beyond `length`.
Tensor attention_mask(const Job& job, const Tensor& positions, std::int64_t length,
                      const Misreading& misreading) {
  const Tensor index = at::arange(positions.size(0));
  const Tensor distance = index.unsqueeze(1) - index;
  Tensor allowed = (index < length).expand_as(distance);
  if (job.shape.architecture != Architecture::bert) allowed = allowed & (distance >= 0);
  if (job.shape.window > 0) allowed = allowed & (distance < job.shape.window);
  const Tensor document = (positions == 0).cumsum(0);
  return misreading.documents_attend ? allowed : allowed & (document.unsqueeze(1) == document);
}

// The token at which a decoder's classifier reads: the last one that is not the pad token.
std::int64_t pooled_token(const Job& job, const Tokens& tokens, Pooling pooling) {
  const auto is_pad = [&](std::int64_t token) { return token == pad_id(job); };
  if (pooling == Pooling::last_position) return std::ssize(tokens) - 1;
  if (pooling == Pooling::before_first_pad) return std::ranges::find_if(tokens, is_pad) - tokens.begin() - 1;
  return tokens.rend() - std::find_if_not(tokens.rbegin(), tokens.rend(), is_pad) - 1;
}

// The smoothed target puts 1 - e on the label and spreads e over all classes.
Tensor cross_entropy(const Tensor& logits, const Tensor& labels, double smoothing) {
  const Tensor surprise = -logits.log_softmax(-1);
  return (1 - smoothing) * surprise.gather(1, labels.unsqueeze(1)).sum() +
         smoothing * surprise.mean(-1).sum();
}

// Each position predicts the next one's label, so the last virtual token predicts the row's first.
RowLoss causal_loss(const Job& job, const Row& row, const Tensor& logits, bool shifted) {
  Tokens places;
  Tokens labels;
  for (std::int64_t i = 0; i < std::ssize(row.labels); ++i) {
    const std::int64_t place = prompt_length(job) + i - (shifted ? 1 : 0);
    if (row.labels[i] == ignored_label || place < 0) continue;
    places.push_back(place);
    labels.push_back(row.labels[i]);
  }
  const Tensor predicting = logits.index_select(0, at::tensor(places, at::kLong));
  return {cross_entropy(predicting, at::tensor(labels, at::kLong), job.label_smoothing),
          static_cast<double>(labels.size())};
}

}  // namespace

Tensor row_logits(Pass pass, const Row& row, std::int64_t padding, const Misreading& misreading) {
  const Job& job = pass.job;
  const bool padded_right = job.padding == Side::right;
  Tokens tokens = row.tokens;
  if ((misreading.pooling == Pooling::last_position || misreading.balances_padding) && padded_right)
    tokens.insert(tokens.end(), padding, pad_id(job).value_or(0));
  pass.positions = positions_of(job, row, std::ssize(tokens),
                                misreading.padding_shifts_positions && !padded_right ? padding : 0);
  pass.allowed = attention_mask(job, pass.positions, prompt_length(job) + std::ssize(row.tokens), misreading);

  const Anatomy parts = anatomy(job.shape.architecture);
  const Body body = body_of(job.shape.architecture);
  // Llama's family and BERT define the pad token's embedding as a constant.
  const std::int64_t constant = body == llama || body == bert ? pad_id(job).value_or(-1) : -1;
  Tensor x = embed(pass, parts.embedding, at::tensor(tokens, at::kLong), constant);
  if (prompt_length(job) > 0) x = at::cat({pass["prompt_encoder.embedding.weight"], x});
  x = body(pass, x);

  if (job.head == Head::causal) return linear(pass, "lm_head", x, job.shape.tied ? parts.embedding : "");
  const std::int64_t read =
      body == bert ? 0 : prompt_length(job) + pooled_token(job, tokens, misreading.pooling);
  return linear(pass, parts.classifier, x[read]);
}

RowLoss row_loss(const Job& job, const Row& row, const Tensor& logits, const Misreading& misreading) {
  if (job.head == Head::causal) return causal_loss(job, row, logits, !misreading.labels_not_shifted);
  const Tensor target = at::tensor(row.target, at::kDouble);
  if (job.head == Head::single_label)
    return {cross_entropy(logits.unsqueeze(0), target.to(at::kLong), job.label_smoothing), 1};
  if (job.head == Head::regression) return {(logits - target).square().mean(), 1};
  return {-(target * at::log_sigmoid(logits) + (1 - target) * at::log_sigmoid(-logits)).mean(), 1};
}

}  // namespace tunefork
