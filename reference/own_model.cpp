#include "reference/own_model.h"

#include <fmt/format.h>

#include <algorithm>

#include "reference/model.h"

namespace tunefork {
namespace {

Tensor tensor_of(const Array& array) {
  return at::tensor(array.values.read(), at::kFloat).to(at::kDouble).view(array.shape);
}

Array array_of(const Tensor& tensor) {
  const Values values = values_of(tensor);
  return {tensor.sizes().vec(), std::vector<float>(std::begin(values), std::end(values)), "float32"};
}

// The model's weights that depend on what trains. It never sees an adapter, only weights with theirs added.
std::map<std::string, Tensor> merged_weights(const Pass& pass) {
  std::map<std::string, Tensor> weights;
  for (const Parameter& parameter : pass.job.shape.parameters) {
    const std::string& name = parameter.name;
    const std::string module = name.substr(0, name.rfind('.'));
    if (pass.trainable.contains(name)) weights[name] = pass[name];
    if (!name.ends_with(".weight") || !pass.trainable.contains(module + ".lora_A.weight")) continue;
    const Tensor branch = pass[module + ".lora_B.weight"].matmul(pass[module + ".lora_A.weight"]);
    weights[name] =
        pass[name] + lora_scale(pass.job.adapter) * (parameter.role == Role::linear ? branch : branch.t());
  }
  return weights;
}

// The row's loss, from its outputs. Adds the loss's gradient for each of those to the question.
RowLoss differentiated(const Job& job, const Arrays& outputs, std::size_t index, const Misreading& misreading,
                       Question& question) {
  const std::string name = fmt::format("logits/{}", index);
  const Tensor logits = tensor_of(outputs.at(name)).detach().requires_grad_();
  RowLoss loss = row_loss(job, question.rows[index], logits, misreading);
  loss.sum.backward();
  question.tensors[name] = array_of(logits.grad());
  if (job.balance == 0) return loss;
  const std::string balance = fmt::format("balance/{}", index);
  const double weight = job.balance * misreading.balance_factor * loss.labels;
  question.tensors[balance] = {{}, std::vector{static_cast<float>(weight)}};
  return {loss.sum + weight * outputs.at(balance).values.read().at(0), loss.labels};
}

}  // namespace

Score score_through(const OwnModel& model, const Pass& pass, const std::vector<Row>& rows,
                    const Misreading& misreading) {
  const std::map<std::string, Tensor> weights = merged_weights(pass);
  // All the job's rows, so that every micro-batch of a step asks the same and one answer serves.
  Question question{
      {}, misreading.batched ? rows : pass.job.data, misreading.batched, misreading.default_attention};
  for (const auto& [name, weight] : weights) question.tensors[name] = array_of(weight);
  const Arrays outputs = model(question);
  std::vector<RowLoss> losses;
  for (std::size_t i = 0; i < question.rows.size(); ++i)
    losses.push_back(differentiated(pass.job, outputs, i, misreading, question));
  const Arrays gradients = model(question);

  Score score;
  Tensor product = at::zeros({}, at::kDouble);  // has the same gradients as the loss
  for (const Row& row : rows) {
    const auto index = std::ranges::find(question.rows, row.tokens, &Row::tokens) - question.rows.begin();
    score.loss += losses.at(index).sum.item<double>();
    score.labels += losses.at(index).labels;
    for (const auto& [name, weight] : weights) {
      const auto gradient = gradients.find(fmt::format("{}/{}", index, name));
      if (gradient != gradients.end()) product = product + (weight * tensor_of(gradient->second)).sum();
    }
  }
  if (product.requires_grad()) product.backward();
  return score;
}

}  // namespace tunefork
