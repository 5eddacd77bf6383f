#include "reference/checkpoint.h"

#include <torch/csrc/autograd/custom_function.h>

#include <array>

#include "base/errors.h"
#include "reference/adapter.h"
#include "reference/model.h"

namespace tunefork {
namespace {

constexpr std::int64_t piece_elements = 1 << 20;

// The 16 quantiles of NormalFloat4: Dettmers et al., "QLoRA", appendix E.
constexpr std::array nf4_levels{-1.0,
                                -0.6961928009986877,
                                -0.5250730514526367,
                                -0.39491748809814453,
                                -0.28444138169288635,
                                -0.18477343022823334,
                                -0.09105003625154495,
                                0.0,
                                0.07958029955625534,
                                0.16093020141124725,
                                0.24611230194568634,
                                0.33791524171829224,
                                0.44070982933044434,
                                0.5626170039176941,
                                0.7229568362236023,
                                1.0};
constexpr std::int64_t nf4_block = 64;

// Two codes a byte, the first in the high half; each block of 64 has its own scale.
Tensor from_nf4(const Array& bytes, const Array& absmax, at::IntArrayRef shape) {
  const std::vector<float> codes = bytes.values.read();
  const std::vector<float> scales = absmax.values.read();
  std::vector<double> values(c10::multiply_integers(shape));
  for (std::size_t i = 0; i < values.size(); ++i) {
    const int byte = static_cast<int>(codes.at(i / 2));
    values[i] = nf4_levels.at(i % 2 == 0 ? byte >> 4 : byte & 15) * scales.at(i / nf4_block);
  }
  return at::tensor(values, at::kDouble).view(shape);
}

Tensor view_of(const std::string& name, const StoredTensor& stored) {
  static const std::map<std::string, at::ScalarType> dtypes{
      {"F64", at::kDouble}, {"F32", at::kFloat}, {"F16", at::kHalf}, {"BF16", at::kBFloat16}};
  if (!dtypes.contains(stored.dtype)) return {};
  Tensor view =
      at::from_blob(const_cast<std::byte*>(stored.data.get()), stored.shape, dtypes.at(stored.dtype));
  if (view.nbytes() != stored.bytes)
    throw CannotJudge("the stored size of " + name + " does not fit its shape");
  return view;
}

// BERT's published checkpoint keeps TensorFlow's names for a norm's parameters.
std::string modern_name(const std::string& name) {
  const std::string module = name.substr(0, name.rfind('.'));
  if (name.ends_with("LayerNorm.gamma")) return module + ".weight";
  return name.ends_with("LayerNorm.beta") ? module + ".bias" : name;
}

std::int64_t piece_rows(const Tensor& weight) {
  return std::max<std::int64_t>(1, piece_elements / weight.size(1));
}

// Autograd would keep every widened piece for the backward pass; this widens them again instead.
struct FrozenProduct : torch::autograd::Function<FrozenProduct> {
  static Tensor forward(torch::autograd::AutogradContext* context, const Tensor& x, const Tensor& weight) {
    context->save_for_backward({weight});
    std::vector<Tensor> columns;
    for (const Tensor& piece : weight.split(piece_rows(weight)))
      columns.push_back(x.matmul(piece.to(at::kDouble).t()));
    return at::cat(columns, -1);
  }

  static std::vector<Tensor> backward(torch::autograd::AutogradContext* context,
                                      const std::vector<Tensor>& outputs) {
    const Tensor weight = context->get_saved_variables()[0];
    const std::vector<Tensor> pieces = weight.split(piece_rows(weight));
    const std::vector<Tensor> columns = outputs[0].split(piece_rows(weight), -1);
    Tensor gradient = at::zeros({}, at::kDouble);
    for (std::size_t i = 0; i < pieces.size(); ++i)
      gradient = gradient + columns[i].matmul(pieces[i].to(at::kDouble));
    return {gradient, Tensor()};
  }
};

}  // namespace

Checkpoint::Checkpoint(const Job& job, const Arrays& loaded) : files_(read_safetensors(job.paths.seeded)) {
  files_.merge(has_own_oracle(job) ? read_safetensors(job.paths.loaded)
                                   : read_checkpoint(job.paths.checkpoint));
  for (const auto& [name, file] : files_) {
    const Tensor view = view_of(name, file);
    if (view.defined()) stored_[modern_name(name)] = view;
    if (loaded.contains(name + ".absmax"))
      replaced_[name] = from_nf4(loaded.at(name), loaded.at(name + ".absmax"), file.shape);
  }
  const std::string table = model_of(job.shape).anatomy.embedding + ".weight";
  if (job.shape.tied && has(table)) stored_["lm_head.weight"] = stored(table);
  if (const auto residuals = adapter_of(job.adapter).residuals) residuals_ = residuals(job, *this);
  for (const auto& [name, residual] : residuals_) {
    const bool is_known = loaded.contains(name) && loaded.at(name).dtype == "float32" &&
                          loaded.at(name).shape == residual.sizes().vec();
    replaced_[name] = is_known ? tensor_of(widened(loaded.at(name))).view(residual.sizes()) : residual;
  }
}

Tensor Checkpoint::replacement(const std::string& name) const {
  if (residuals_.contains(name)) return residuals_.at(name);
  return replaced_.contains(name) ? replaced_.at(name) : Tensor();
}

const Tensor& Checkpoint::stored(const std::string& name) const {
  if (!has(name)) throw CannotJudge("the checkpoint has no floating-point tensor " + name);
  return stored_.at(name);
}

const Tensor& Checkpoint::frozen(const std::string& name) const {
  return replaced_.contains(name) ? replaced_.at(name) : stored(name);
}

Tensor times_frozen(const Tensor& x, const Tensor& weight) { return FrozenProduct::apply(x, weight); }

}  // namespace tunefork
