#include "reference/oracle.h"

#include <ATen/Parallel.h>

#include "fixtures/parameters.h"
#include "reference/model.h"

namespace tunefork {
namespace {

Values values_of(const Tensor& tensor) {
  const Tensor plain = tensor.detach().to(at::kDouble).contiguous();
  return {plain.data_ptr<double>(), static_cast<std::size_t>(plain.numel())};
}

std::map<std::string, Tensor> leaves_of(const Job& job, const Tensors& trainable) {
  std::map<std::string, Tensor> leaves;
  for (const Parameter& parameter : job_parameters(job)) {
    const auto found = trainable.find(parameter.name);
    if (found == trainable.end()) continue;
    const at::ArrayRef<double> values(std::begin(found->second), found->second.size());
    leaves[parameter.name] = at::tensor(values, at::kDouble).view(parameter.shape).detach().requires_grad_();
  }
  return leaves;
}

}  // namespace

Oracle::Oracle(const Job& job, const Arrays& loaded)
    : job_(job), checkpoint_(std::make_unique<Checkpoint>(job, loaded)) {}

Oracle::~Oracle() = default;

bool Oracle::stores(const std::string& name) const { return checkpoint_->has(name); }

Values Oracle::stored(const std::string& name, std::int64_t stride) const {
  return values_of(checkpoint_->stored(name).flatten().slice(0, 0, std::nullopt, stride));
}

Values Oracle::embedded_text() const {
  Tokens tokens;
  for (int i = 0; i < job_.adapter.virtual_tokens; ++i)
    tokens.push_back(job_.prompt_text.at(i % job_.prompt_text.size()));
  const Tensor& table = checkpoint_->stored(anatomy(job_.shape.architecture).embedding + ".weight");
  return values_of(at::embedding(table, at::tensor(tokens, at::kLong)));
}

Values Oracle::dequantised(const std::string& name) const { return values_of(checkpoint_->frozen(name)); }

Values Oracle::logits(const Tensors& trainable, const Row& row) const {
  return values_of(row_logits({job_, *checkpoint_, leaves_of(job_, trainable)}, row, 0, {}));
}

Score Oracle::score(const Tensors& trainable, const std::vector<Row>& rows, std::int64_t width,
                    const Misreading& misreading) const {
  const std::map<std::string, Tensor> leaves = leaves_of(job_, trainable);
  Score score;
  for (const Row& row : rows) {
    const std::int64_t padding = std::max<std::int64_t>(0, width - std::ssize(row.tokens));
    const RowLoss loss =
        row_loss(job_, row, row_logits({job_, *checkpoint_, leaves}, row, padding, misreading), misreading);
    if (!leaves.empty()) loss.sum.backward();
    score.loss += loss.sum.item<double>();
    score.labels += loss.labels;
  }
  for (const auto& [name, leaf] : leaves)
    score.gradients[name] = leaf.grad().defined() ? values_of(leaf.grad()) : Values(leaf.numel());
  return score;
}

void set_reference_threads(int threads) { at::set_num_threads(threads); }

}  // namespace tunefork
