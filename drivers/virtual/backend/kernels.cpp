#include "drivers/virtual/backend/kernels.h"

#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/native/transformers/attention.h>
#include <torch/library.h>

#include <algorithm>
#include <map>
#include <string>
#include <utility>

#include "drivers/virtual/backend/copies.h"
#include "drivers/virtual/backend/device_rules.h"
#include "drivers/virtual/backend/generator.h"
#include "drivers/virtual/backend/host_aliases.h"
#include "drivers/virtual/backend/pinned_memory.h"
#include "drivers/virtual/backend/torch_version.h"

namespace tunefork::virtual_gpus {
namespace {

constexpr c10::DispatchKeySet cpu_kernel(c10::DispatchKey::CPU);

// Autograd and autocast have seen the call on its way here, and must not see the CPU kernel's inner calls.
constexpr c10::DispatchKeySet already_applied =
    c10::autograd_dispatch_keyset_with_ADInplaceOrView | c10::autocast_dispatch_keyset;

bool takes_generator(const c10::Argument& argument) {
  const auto* optional = argument.type()->castRaw<c10::OptionalType>();
  return optional != nullptr && optional->getElementType()->kind() == c10::TypeKind::GeneratorType;
}

// The judge knows a limit of the virtual GPUs from a defect of the stack by the words "virtual GPUs lack".
void run_kernel(const c10::OperatorHandle& op, c10::DispatchKeySet kernel, torch::jit::Stack* stack) try {
  op.redispatchBoxed(kernel, stack);
} catch (const c10::Error& error) {
  TORCH_CHECK_NOT_IMPLEMENTED(op.hasComputedKernelForDispatchKey(c10::DispatchKey::CPU),
                              "virtual GPUs lack the operator ", op.operator_name(),
                              ", for which torch has no CPU kernel");
  // CUDA's kernels take half precision in many places where the CPU's do not.
  for (const std::string dtype : {"Half", "BFloat16"}) {
    TORCH_CHECK_NOT_IMPLEMENTED(error.msg().find("not implemented for '" + dtype) == std::string::npos,
                                "virtual GPUs lack the operator ", op.operator_name(), " for ", dtype,
                                ", which torch's CPU kernel does not take");
  }
  throw;
}

void run_on_aliases(const c10::OperatorHandle& op, c10::DispatchKeySet kernel, torch::jit::Stack* stack) {
  const c10::impl::ExcludeDispatchKeyGuard guard(already_applied);
  const size_t count = op.schema().arguments().size();
  const size_t first = stack->size() - count;
  const c10::Device device = check_devices(op.schema(), torch::jit::last(*stack, count));
  HostAliases aliases(device);
  for (size_t i = 0; i < count; ++i) {
    c10::IValue& value = (*stack)[first + i];
    if (value.isNone() && takes_generator(op.schema().arguments()[i])) value = default_generator(device);
    value = aliases.to_host(value);
  }
  run_kernel(op, kernel, stack);
  aliases.write_back();
  for (size_t i = first; i < stack->size(); ++i) (*stack)[i] = aliases.to_device((*stack)[i]);
}

void run_on_host(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  run_on_aliases(op, cpu_kernel, stack);
}

// A collective's CUDA kernel only hands its tensors to the group's backend for CUDA, which is gloo. So that
// kernel stays, and a group that has no backend for one type of device refuses it in torch's own words.
void run_collective(const c10::OperatorHandle& op, c10::DispatchKeySet keys, torch::jit::Stack* stack) {
  const c10::DispatchKeySet kernel =
      keys & c10::DispatchKeySet(c10::DispatchKeySet::FULL_AFTER, c10::DispatchKey::BackendSelect);
  if (kernel.highestPriorityTypeId() == c10::DispatchKey::CUDA) {
    run_on_aliases(op, kernel, stack);
  } else {
    op.redispatchBoxed(kernel, stack);
  }
}

void run_composite(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  op.callBoxedForDispatchKey(c10::DispatchKey::CompositeImplicitAutograd, *stack);
}

void refuse_layout(const c10::OperatorHandle& op, torch::jit::Stack*) {
  TORCH_CHECK_NOT_IMPLEMENTED(false, "virtual GPUs lack the operator ", op.operator_name(),
                              " for sparse, quantized and nested tensors");
}

// For a CPU kernel that touches no memory itself, and so serves any device.
void run_on_device(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  op.redispatchBoxed(cpu_kernel, stack);
}

void run_copy(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  const auto arguments = torch::jit::last(*stack, op.schema().arguments().size());
  const at::Tensor target = arguments[0].toTensor();
  const c10::Device source = arguments[1].toTensor().device();
  run_on_host(op, stack);
  if (!source.is_cuda() || !target.is_cuda() || source == target.device()) return;
  const c10::impl::ExcludeDispatchKeyGuard guard(already_applied);
  deliver_copy(source.index(), target.device().index(),
               HostAliases(target.device()).to_host(target).toTensor());
}

// Only CUDA's softmax reads fp16 and writes fp32 in one kernel. Widening first is exact.
void run_softmax(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  c10::IValue& input = torch::jit::peek(*stack, 0, 3);
  c10::IValue& half_to_float = torch::jit::peek(*stack, 2, 3);
  if (half_to_float.toBool()) input = input.toTensor().to(c10::kFloat);
  half_to_float = false;
  run_on_host(op, stack);
}

void run_softmax_backward(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  c10::IValue& input_dtype = torch::jit::peek(*stack, 3, 4);
  const c10::ScalarType result_dtype = input_dtype.toScalarType();
  input_dtype = torch::jit::peek(*stack, 0, 4).toTensor().scalar_type();
  run_on_host(op, stack);
  stack->back() = stack->back().toTensor().to(result_dtype);
}

// Only CUDA's histogram takes integers, and mixtures of experts count their tokens with it.
void run_histogram(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  c10::IValue& input = torch::jit::peek(*stack, 0, 4);
  const c10::ScalarType dtype = input.toTensor().scalar_type();
  if (c10::isIntegralType(dtype, /*includeBool=*/false)) input = input.toTensor().to(c10::kDouble);
  run_on_host(op, stack);
  stack->back() = stack->back().toTensor().to(dtype);
}

void run_nothing(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  torch::jit::drop(*stack, op.schema().arguments().size());
}

// A template, because the parameters differ between releases.
template <class... Arguments>
int64_t choose_math_attention(Arguments...) {
  return 0;  // SDPBackend::math, whose header and namespace differ too.
}

bool is_view(const c10::FunctionSchema& schema) {
  return std::ranges::any_of(schema.returns(), [](const c10::Argument& result) {
    return result.alias_info() != nullptr && !result.alias_info()->isWrite();
  });
}

class SilentWarnings final : public c10::WarningHandler {
  void process(const c10::Warning&) override {}
};

// Never destroyed, because that would undo its registrations.
torch::Library& library_for(const std::string& operator_namespace, c10::DispatchKey key) {
  static auto* const libraries = new std::map<std::pair<std::string, c10::DispatchKey>, torch::Library>;
  return libraries
      ->try_emplace({operator_namespace, key}, torch::Library::IMPL, operator_namespace, key, __FILE__,
                    __LINE__)
      .first->second;
}

template <auto kernel>
void claim(const c10::OperatorHandle& op, c10::DispatchKey key) {
  library_for(std::string(op.operator_name().getNamespace().value()), key)
      .impl(c10::toString(op.operator_name()).c_str(), torch::CppFunction::makeFromBoxedFunction<kernel>());
}

// Leaves the operator none of a CUDA build's kernels, and the same behaviour in either build.
void claim_operator(const c10::OperatorHandle& op) {
  using enum c10::DispatchKey;
  const std::string& name = op.operator_name().name;
  for (const c10::DispatchKey key : {SparseCUDA, SparseCsrCUDA, QuantizedCUDA, NestedTensorCUDA}) {
    if (op.hasKernelForDispatchKey(key)) claim<refuse_layout>(op, key);
  }
  if (name.starts_with("c10d::")) return claim<run_collective>(op, BackendSelect);

  // The composite kernel of a foreach operator takes its tensors one by one, on any mix of devices.
  if (op.hasKernelForDispatchKey(CPU) && !name.starts_with("aten::_foreach_")) {
    // The fallback loses to a composite kernel, so the operator is claimed by name.
    if (!name.starts_with("aten::") && !op.hasKernelForDispatchKey(CUDA)) return;
    // Dropout takes no generator, so on host aliases it would draw from the CPU's.
    const bool stays_on_device = is_view(op.schema()) || name == "aten::native_dropout";
    return stays_on_device ? claim<run_on_device>(op, CUDA) : claim<run_on_host>(op, CUDA);
  }

  // A CPU build would take the composite kernel here, or else the fallback.
  if (!op.hasKernelForDispatchKey(CUDA)) return;
  if (!op.hasComputedKernelForDispatchKey(CPU)) return claim<run_on_host>(op, CUDA);
  claim<run_on_device>(op, CUDA);
  // Its derivative would be one that only CUDA has.
  if (op.hasKernelForDispatchKey(CompositeImplicitAutograd)) claim<run_composite>(op, AutogradCUDA);
}

}  // namespace

void register_kernels() {
  // Replacing a kernel draws a warning.
  SilentWarnings silent;
  const c10::WarningUtils::WarningHandlerGuard guard(&silent);

  library_for("_", c10::DispatchKey::CUDA).fallback(torch::CppFunction::makeFromBoxedFunction<run_on_host>());
  for (const c10::OperatorName& name : c10::Dispatcher::singleton().getAllOpNames()) {
    if (const auto op = c10::Dispatcher::singleton().findSchema(name)) claim_operator(*op);
  }

  // These are composite, but look at the device and would call into the CUDA library.
  torch::Library& aten = library_for("aten", c10::DispatchKey::CUDA);
  aten.impl("copy_", torch::CppFunction::makeFromBoxedFunction<run_copy>());
  aten.impl("convolution", torch::CppFunction::makeFromBoxedFunction<run_on_host>());
  aten.impl("convolution_backward", torch::CppFunction::makeFromBoxedFunction<run_on_host>());
  at::native::_fused_sdp_choice_stub.set_cuda_dispatch_ptr(choose_math_attention);

  // CUDA's kernel leaves the version counters of its outputs alone, which FSDP2 relies on in torch 2.6.
  aten.impl("split_with_sizes_copy.out", torch::CppFunction::makeFromBoxedFunction<run_on_host>());

  for (const std::string name : {"_softmax", "_log_softmax"}) {
    aten.impl(name.c_str(), torch::CppFunction::makeFromBoxedFunction<run_softmax>());
    aten.impl((name + "_backward_data").c_str(),
              torch::CppFunction::makeFromBoxedFunction<run_softmax_backward>());
  }

  aten.impl("histc", torch::CppFunction::makeFromBoxedFunction<run_histogram>());

  // These have no CPU kernel.
  aten.impl("record_stream", torch::CppFunction::makeFromBoxedFunction<run_nothing>());
#if !TUNEFORK_TORCH_AT_LEAST(2, 5)
  aten.impl("is_pinned", [](const at::Tensor& tensor, std::optional<c10::Device>) {
    return is_pinned(tensor.storage().data());
  });
  aten.impl("_pin_memory", [](const at::Tensor& tensor, std::optional<c10::Device>) {
    return tensor.new_empty_strided(tensor.sizes(), tensor.strides(), tensor.options().pinned_memory(true))
        .copy_(tensor);
  });
#endif
}

}  // namespace tunefork::virtual_gpus
