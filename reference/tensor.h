// libtorch's tensors and operators, and their conversion from and to Values.
#pragma once

#include <ATen/TensorOperators.h>
#include <ATen/core/Tensor.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/embedding.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/log_sigmoid.h>
#include <ATen/ops/tensor.h>
#include <ATen/ops/zeros.h>

#include "reference/values.h"

namespace tunefork {

using at::Tensor;

inline Tensor tensor_of(const Values& values) {
  return at::tensor(at::ArrayRef<double>(std::begin(values), values.size()), at::kDouble);
}

inline Values values_of(const Tensor& tensor) {
  const Tensor plain = tensor.detach().to(at::kDouble).contiguous();
  return {plain.data_ptr<double>(), static_cast<std::size_t>(plain.numel())};
}

}  // namespace tunefork
