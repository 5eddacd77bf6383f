#include "reference/oracle.h"

#include <ATen/Parallel.h>
#include <ATen/core/grad_mode.h>

#include "reference/forward.h"
#include "reference/objective.h"
#include "reference/own_model.h"
#include "reference/parameters.h"

namespace tunefork {
namespace {

std::map<std::string, Tensor> leaves_of(const Job& job, const Tensors& trainable) {
  std::map<std::string, Tensor> leaves;
  for (const Parameter& parameter : job_parameters(job)) {
    const auto found = trainable.find(parameter.name);
    if (found == trainable.end()) continue;
    leaves[parameter.name] = tensor_of(found->second).view(parameter.shape).detach().requires_grad_();
  }
  return leaves;
}

// One row that holds them all, as documents.
Row joined(const std::vector<Row>& rows) {
  Row all;
  for (const Row& row : rows) {
    all.tokens.insert(all.tokens.end(), row.tokens.begin(), row.tokens.end());
    all.labels.insert(all.labels.end(), row.labels.begin(), row.labels.end());
    for (std::int64_t i = 0; i < std::ssize(row.tokens); ++i) all.positions.push_back(i);
  }
  return all;
}

Score score_by_definition(Pass pass, std::vector<Row> rows, std::int64_t width) {
  const Job& job = pass.job;
  const Misreading& misreading = pass.misreading;
  if (job.sft.packing != Packing::none && misreading.documents_attend) rows = {joined(rows)};
  std::vector<Tensor> routes;
  pass.routes = &routes;
  Tensor total = at::zeros({}, at::kDouble);
  Score score;
  for (const Row& row : rows) {
    if (pass.seen != nullptr) pass.offset = pass.seen->offsets.at(&row - rows.data());
    const std::int64_t padding = std::max<std::int64_t>(0, width - std::ssize(row.tokens));
    const RowLoss loss =
        objective_of(job).loss(pass, as_read(row, misreading), row_logits(pass, row, padding));
    total = total + loss.sum;
    score.labels += loss.labels;
  }
  if (job.objective.load_balancing > 0)
    total = total + job.objective.load_balancing * misreading.load_balancing_factor * score.labels *
                        load_balancing_loss(job.shape, routes);
  if (total.requires_grad()) total.backward();
  score.loss = total.item<double>();
  return score;
}

Tensors gradients_at(const std::map<std::string, Tensor>& leaves) {
  Tensors gradients;
  for (const auto& [name, leaf] : leaves)
    gradients[name] = leaf.grad().defined() ? values_of(leaf.grad()) : Values(leaf.numel());
  return gradients;
}

// As in TokenScores.
std::array<Tensor, 3> scores_in(const Pass& pass, const Row& row) {
  const Tensor logits = row_logits(pass, row, 0);
  if (classifies_rows(pass.job.objective.head)) return {logits, logits * 0, logits * 0};
  const Tensor labels = at::tensor(completion_of(row), at::kLong).unsqueeze(1);
  const double temperature = pass.misreading.ignores_temperature ? 1 : pass.job.alignment.grpo.temperature;
  const Tensor all = (logits.slice(0, -1 - labels.size(0), -1) / temperature).log_softmax(-1);
  return {all.gather(1, labels).squeeze(1), -(all.exp() * all).sum(-1), (2 * all).logsumexp(-1)};
}

}  // namespace

Oracle::Oracle(const Job& job, const Arrays& loaded, OwnModel own_model)
    : job_(job), own_model_(std::move(own_model)), checkpoint_(std::make_unique<Checkpoint>(job, loaded)) {}

Oracle::~Oracle() = default;

bool Oracle::stores(const std::string& name) const { return checkpoint_->has(name); }

Values Oracle::stored(const std::string& name, std::int64_t stride) const {
  return values_of(checkpoint_->stored(name).flatten().slice(0, 0, std::nullopt, stride));
}

Values Oracle::embedded_text() const {
  Tokens tokens;
  for (int i = 0; i < job_.adapter.virtual_tokens; ++i)
    tokens.push_back(job_.materials.prompt_text.at(i % job_.materials.prompt_text.size()));
  const Tensor& table = checkpoint_->stored(model_of(job_.shape).anatomy.embedding + ".weight");
  return values_of(at::embedding(table, at::tensor(tokens, at::kLong)));
}

std::optional<Values> Oracle::adapter_start(const std::string& name) const {
  const auto start = adapter_of(job_.adapter).start;
  const Tensor values = start != nullptr ? start(job_, *checkpoint_, name) : Tensor();
  return values.defined() ? std::optional(values_of(values)) : std::nullopt;
}

std::optional<Values> Oracle::replaced(const std::string& name) const {
  const Tensor values = checkpoint_->replacement(name);
  return values.defined() ? std::optional(values_of(values)) : std::nullopt;
}

Values Oracle::logits(const Tensors& trainable, const Row& row, std::int64_t padding,
                      const Misreading& misreading) const {
  return values_of(row_logits({job_, *checkpoint_, leaves_of(job_, trainable), misreading}, row, padding));
}

ModuleTensors Oracle::modules(const Tensors& trainable, const Row& row, const MicroBatch& seen,
                              Offset offset) const {
  const std::map<std::string, Tensor> leaves = leaves_of(job_, trainable);
  std::map<std::string, Tensor> outputs;
  const Pass pass{.job = job_,
                  .checkpoint = *checkpoint_,
                  .trainable = leaves,
                  .outputs = &outputs,
                  .seen = &seen,
                  .offset = offset};
  objective_of(job_).loss(pass, row, row_logits(pass, row, 0)).sum.backward();
  ModuleTensors all;
  for (const auto& [module, output] : outputs) {
    all.outputs[module] = values_of(output);
    if (output.requires_grad() && output.grad().defined()) all.gradients[module] = values_of(output.grad());
  }
  return all;
}

Score Oracle::score(const Tensors& trainable, const std::vector<Row>& rows, std::int64_t width,
                    const Misreading& misreading, const MicroBatch* seen) const {
  const std::map<std::string, Tensor> leaves = leaves_of(job_, trainable);
  const Pass pass{
      .job = job_, .checkpoint = *checkpoint_, .trainable = leaves, .misreading = misreading, .seen = seen};
  Score score =
      has_own_oracle(job_) ? score_through(own_model_, pass, rows) : score_by_definition(pass, rows, width);
  score.gradients = gradients_at(leaves);
  return score;
}

std::map<std::string, double> Oracle::dropout_rates(const Tensors& trainable, const Row& row) const {
  std::map<std::string, double> rates;
  row_logits({.job = job_,
              .checkpoint = *checkpoint_,
              .trainable = leaves_of(job_, trainable),
              .dropout_rates = &rates},
             row, 0);
  return rates;
}

TokenScores Oracle::token_scores(const Tensors& trainable, const Row& row,
                                 const Misreading& misreading) const {
  const at::NoGradGuard without_gradients;
  const auto scores = scores_in({job_, *checkpoint_, leaves_of(job_, trainable), misreading}, row);
  return {values_of(scores[0]), values_of(scores[1]), values_of(scores[2])};
}

Tensors Oracle::gradients_from(const TokenScores& slopes, const Tensors& trainable, const Row& row,
                               const Misreading& misreading) const {
  const std::map<std::string, Tensor> leaves = leaves_of(job_, trainable);
  const auto scores = scores_in({job_, *checkpoint_, leaves, misreading}, row);
  (scores[0].dot(tensor_of(slopes.values)) + scores[1].dot(tensor_of(slopes.entropies))).backward();
  return gradients_at(leaves);
}

Values Oracle::reference_scores(const Tensors& changed, const Row& row, const Misreading& misreading) const {
  const at::NoGradGuard without_gradients;
  Job plain = job_;
  plain.adapter = {};
  return values_of(scores_in({plain, *checkpoint_, leaves_of(plain, changed), misreading}, row)[0]);
}

Row as_read(Row row, const Misreading& misreading) {
  if (misreading.ignores_mask) std::copy(row.tokens.begin() + 1, row.tokens.end(), row.labels.begin() + 1);
  if (misreading.trains_header) {
    for (std::size_t i = 0; i < row.tokens.size(); ++i) {
      if (std::ranges::count(assistant_header, row.tokens[i]) > 0) row.labels[i] = row.tokens[i];
    }
  }
  if (misreading.labels_shifted_twice) {
    row.labels.erase(row.labels.begin());
    row.labels.push_back(ignored_label);
  }
  if (misreading.masks_end) std::ranges::replace(row.labels, eos_id, ignored_label);
  return row;
}

void set_reference_threads(int threads) { at::set_num_threads(threads); }

}  // namespace tunefork
