#include "drivers/virtual/backend/device_rules.h"

#include <ATen/core/Tensor.h>

#include <optional>
#include <unordered_set>
#include <utility>
#include <vector>

#include "drivers/virtual/backend/devices.h"

namespace tunefork::virtual_gpus {
namespace {

std::unordered_set<std::string> operators_refusing_cpu_scalars;

std::vector<at::Tensor> tensors_in(const c10::IValue& value) {
  std::vector<at::Tensor> tensors;
  if (value.isTensor() && value.toTensor().defined()) tensors.push_back(value.toTensor());
  if (value.isList()) {
    for (const c10::IValue& element : value.toListRef()) {
      for (at::Tensor& tensor : tensors_in(element)) tensors.push_back(std::move(tensor));
    }
  }
  return tensors;
}

// Whether CUDA's kernel fetches this tensor from wherever it is.
bool is_fetched(const std::string& name, const c10::Argument& argument, const at::Tensor& tensor) {
  if (name == "aten::copy_") return argument.name() == "src";
  if (name == "aten::_index_put_impl_") {
    return argument.name() == "indices" || (argument.name() == "values" && tensor.dim() == 0);
  }
  if (name == "aten::fill_" || name == "aten::masked_fill_" || name == "aten::index_fill_") {
    return argument.name() == "value";
  }
  return false;
}

// Whether this is a 0-dim CPU tensor that CUDA's kernel takes as a number.
bool is_cpu_scalar(const c10::FunctionSchema& schema, const c10::Argument& argument,
                   const at::Tensor& tensor) {
  if (!tensor.is_cpu() || tensor.dim() != 0) return false;
  if (argument.alias_info() != nullptr && argument.alias_info()->isWrite()) return false;
  if (schema.name() == "aten::masked_fill_") return false;
  return !operators_refusing_cpu_scalars.contains(c10::toString(schema.operator_name()));
}

}  // namespace

void refuse_cpu_scalars(std::string operator_name) {
  operators_refusing_cpu_scalars.insert(std::move(operator_name));
}

c10::Device check_devices(const c10::FunctionSchema& schema, c10::ArrayRef<c10::IValue> arguments) {
  std::optional<c10::Device> requested;
  std::optional<c10::Device> common;
  for (size_t position = 0; position < arguments.size(); ++position) {
    const c10::Argument& argument = schema.arguments()[position];
    const c10::IValue& value = arguments[position];
    if (value.isDevice() && value.toDevice().is_cuda()) requested = resolve(value.toDevice());
    if (value.isStorage()) {
      TORCH_CHECK(value.toStorage().device() == common, "Attempted to set the storage of a tensor on device ",
                  *common, " to a storage on different device ", value.toStorage().device());
    }
    for (const at::Tensor& tensor : tensors_in(value)) {
      if (schema.name() == "aten::index" && argument.name() == "indices") {
        TORCH_CHECK(tensor.is_cpu() || tensor.device() == common,
                    "indices should be either on cpu or on the same device as the indexed tensor (",
                    common.value_or(c10::kCPU), ")");
        continue;
      }
      if (is_fetched(schema.name(), argument, tensor) || is_cpu_scalar(schema, argument, tensor)) continue;
      if (!common) common = tensor.device();
      TORCH_CHECK(tensor.device() == *common,
                  "Expected all tensors to be on the same device, but found at least two devices, ", *common,
                  " and ", tensor.device(), "! (when checking argument for argument ", argument.name(),
                  " in method ", schema.name(), ")");
    }
  }
  TORCH_CHECK(schema.name() != "aten::masked_fill_" || common->is_cuda(),
              "masked_fill_: Expected inputs to be on same device");
  return requested.value_or(common.value_or(current_device()));
}

}  // namespace tunefork::virtual_gpus
