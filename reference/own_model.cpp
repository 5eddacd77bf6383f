#include "reference/own_model.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "base/errors.h"
#include "reference/adapter.h"
#include "reference/adapters/lora.h"
#include "reference/adapters/lora_targets.h"
#include "reference/objective.h"

namespace tunefork {
namespace {

Tensor tensor_of(const Array& array) {
  return at::tensor(array.values.read(), at::kFloat).to(at::kDouble).view(array.shape);
}

Tensor recorded(const OwnAnswer& answer, const std::string& name) {
  if (!answer.tensors.contains(name)) throw CannotJudge("the stack's own model did not record " + name);
  return tensor_of(answer.tensors.at(name));
}

// Equal but for rounding to float32.
bool is_rounded(const Tensor& seen, const Tensor& due) {
  return seen.sizes() == due.sizes() && at::allclose(seen, due, 0x1p-22, 1e-12, /*equal_nan=*/true);
}

// The sum of each float32's bits times its own odd number, modulo 2 to the 64.
std::uint64_t checksum_of(const Tensor& tensor) {
  const Values values = values_of(tensor);
  std::uint64_t sum = 0;
  for (std::uint64_t i = 0; i < values.size(); ++i)
    sum += std::bit_cast<std::uint32_t>(static_cast<float>(values[i])) * (2 * i + 1);
  return sum;
}

// The model's weights that depend on what trains. It never sees an adapter, only weights with theirs added.
std::map<std::string, Tensor> merged_weights(const Pass& pass, const OwnAnswer& answer) {
  std::map<std::string, Tensor> weights;
  for (const Parameter& parameter : pass.job.shape.parameters) {
    if (pass.trainable.contains(parameter.name)) weights[parameter.name] = pass[parameter.name];
  }
  for (const LoraTarget& target :
       uses_lora(pass.job.adapter) ? lora_targets_of(pass.job) : std::vector<LoraTarget>{}) {
    if (pass.misreading.bypasses_adapter && answer.checksums.contains(target.weight)) continue;
    const Tensor branch = lora_product(pass, target.module, target.experts);
    const bool upright = target.role == Role::linear || target.role == Role::experts;
    weights[target.weight] = pass[target.weight] + (upright ? branch : branch.transpose(-1, -2));
  }
  return weights;
}

void require_same_weights(const OwnAnswer& answer, const Pass& pass,
                          const std::map<std::string, Tensor>& merged) {
  for (const Parameter& parameter : pass.job.shape.parameters) {
    const std::string& name = parameter.name;
    const Tensor due = merged.contains(name) ? merged.at(name).detach() : pass[name];
    const bool same = answer.checksums.contains(name) ? answer.checksums.at(name) == checksum_of(due)
                                                      : is_rounded(recorded(answer, "weights/" + name), due);
    if (!same) throw CannotJudge("the stack's own model, as the reference, had other values of " + name);
    if (merged.contains(name) && !answer.differentiated.contains(name))
      throw CannotJudge("the stack's own model, as the reference, left out the gradient of " + name);
  }
}

std::size_t index_of(const OwnAnswer& answer, const std::vector<Row>& batch) {
  const auto found = std::ranges::find_if(answer.batches, [&](const std::vector<Tokens>& rows) {
    return std::ranges::equal(rows, batch, {}, {}, &Row::tokens);
  });
  if (found == answer.batches.end())
    throw CannotJudge("the stack's own model, as the reference, ran other rows");
  return found - answer.batches.begin();
}

// `place` is "B/R".
RowLoss checked_loss(const OwnAnswer& answer, const std::string& place, const Pass& pass, const Row& row) {
  const Tensor logits = recorded(answer, "logits/" + place).detach().requires_grad_();
  RowLoss loss = objective_of(pass.job).loss(
      pass, as_read(row, {.labels_shifted_twice = pass.misreading.labels_shifted_twice}), logits);
  loss.sum.backward();
  if (!is_rounded(recorded(answer, "logit_gradients/" + place), logits.grad()))
    throw CannotJudge("the stack's own model, as the reference, was given the gradient of another loss");
  return loss;
}

// A number whose gradient for each weight is the one recorded under `prefix`.
Tensor with_gradients(const OwnAnswer& answer, const std::string& prefix,
                      const std::map<std::string, Tensor>& weights) {
  Tensor product = at::zeros({}, at::kDouble);
  for (const auto& [name, weight] : weights) {
    if (answer.tensors.contains(prefix + name))
      product = product + (weight * recorded(answer, prefix + name)).sum();
  }
  return product;
}

std::vector<std::vector<Row>> batches_of(const std::vector<Row>& rows, const Misreading& misreading) {
  if (misreading.batched || misreading.documents_attend) return {rows};
  std::vector<std::vector<Row>> batches;
  for (const Row& row : rows) batches.push_back({row});
  return batches;
}

}  // namespace

Score score_through(const OwnModel& model, const Pass& pass, const std::vector<Row>& rows) {
  const Job& job = pass.job;
  const Misreading& misreading = pass.misreading;
  const OwnAnswer& answer = model(misreading);
  const std::map<std::string, Tensor> weights = merged_weights(pass, answer);
  require_same_weights(answer, pass, weights);

  Score score;
  Tensor product = at::zeros({}, at::kDouble);  // has the same gradients as the loss
  for (const std::vector<Row>& batch : batches_of(rows, misreading)) {
    const std::size_t index = index_of(answer, batch);
    double labels = 0;
    for (std::size_t row = 0; row < batch.size(); ++row) {
      const RowLoss loss = checked_loss(answer, fmt::format("{}/{}", index, row), pass, batch[row]);
      score.loss += loss.sum.item<double>();
      labels += loss.labels;
    }
    score.labels += labels;
    product = product + with_gradients(answer, fmt::format("gradients/{}/", index), weights);
    if (job.objective.load_balancing == 0) continue;
    const double weight = job.objective.load_balancing * misreading.load_balancing_factor * labels;
    score.loss += weight * recorded(answer, fmt::format("balance/{}", index)).item<double>();
    product = product + weight * with_gradients(answer, fmt::format("balance_gradients/{}/", index), weights);
  }
  if (product.requires_grad()) product.backward();
  return score;
}

}  // namespace tunefork
