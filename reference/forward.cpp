#include "reference/forward.h"

#include "reference/adapter.h"
#include "reference/model.h"
#include "reference/objective.h"

namespace tunefork {
namespace {

// The place of each token, virtual ones first. A packed row's documents each start from 0.
Tensor positions_of(const Job& job, const Row& row, std::int64_t tokens, std::int64_t gap) {
  if (!row.positions.empty()) return at::tensor(row.positions, at::kLong);
  const std::int64_t first = uses_virtual_tokens(job.adapter) ? job.adapter.virtual_tokens + gap : 0;
  return at::cat({at::arange(prompt_length(job.adapter)), at::arange(first, first + tokens)});
}

// Nothing attends to what lies beyond `length`.
Tensor attention_mask(const Pass& pass, std::int64_t length) {
  const Tensor index = at::arange(pass.positions.size(0));
  const Tensor distance = index.unsqueeze(1) - index;
  Tensor allowed = (index < length).expand_as(distance);
  if (!model_of(pass.job.shape).is_encoder) allowed = allowed & (distance >= 0);
  const Tensor document = (pass.positions == 0).cumsum(0);
  return pass.misreading.documents_attend ? allowed : allowed & (document.unsqueeze(1) == document);
}

}  // namespace

Tensor row_logits(Pass pass, const Row& row, std::int64_t padding) {
  const Job& job = pass.job;
  const Misreading& misreading = pass.misreading;
  const bool padded_right = job.loader.padding == Side::right;
  Tokens tokens = row.tokens;
  if ((misreading.pooling == Pooling::last_position || misreading.routes_padding) && padded_right)
    tokens.insert(tokens.end(), padding, pad_id(job).value_or(0));
  pass.positions = positions_of(job, row, std::ssize(tokens),
                                misreading.padding_shifts_positions && !padded_right ? padding : 0);
  pass.allowed = attention_mask(pass, prompt_length(job.adapter) + std::ssize(row.tokens));

  const Model& model = model_of(job.shape);
  const std::int64_t constant = model.pad_is_constant ? pad_id(job).value_or(-1) : -1;
  Tensor x = embed(pass, model.anatomy.embedding, at::tensor(tokens, at::kLong), constant);
  if (const auto prompt = adapter_of(job.adapter).prompt) x = at::cat({prompt(pass), x});
  return objective_of(job).logits(pass, tokens, model.body(pass, x));
}

}  // namespace tunefork
