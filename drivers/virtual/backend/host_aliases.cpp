#include "drivers/virtual/backend/host_aliases.h"

#include <ATen/core/List.h>

#include <utility>

#include "drivers/virtual/backend/generator.h"
#include "drivers/virtual/backend/memory.h"

namespace tunefork::virtual_gpus {
namespace {

at::Tensor same_layout_on(c10::Storage storage, const at::Tensor& model) {
  const c10::DispatchKeySet backend(storage.device().is_cpu() ? c10::DispatchKey::CPU
                                                              : c10::DispatchKey::CUDA);
  at::Tensor tensor = at::detail::make_tensor<c10::TensorImpl>(std::move(storage), backend, model.dtype());
  tensor.unsafeGetTensorImpl()->set_sizes_and_strides(model.sizes(), model.strides(), model.storage_offset());
  tensor._set_conj(model.is_conj());
  tensor._set_neg(model.is_neg());
  return tensor;
}

template <class Function>
c10::IValue map_tensors(const c10::IValue& value, const Function& function) {
  if (value.isTensor() && value.toTensor().defined()) return function(value.toTensor());
  if (!value.isList() || value.isIntList()) return value;
  const c10::impl::GenericList list = value.toList().copy();
  for (size_t i = 0; i < list.size(); ++i) list.set(i, map_tensors(list.get(i), function));
  return list;
}

}  // namespace

c10::IValue HostAliases::to_host(const c10::IValue& argument) {
  if (argument.isDevice() && argument.toDevice().is_cuda()) return c10::Device(c10::kCPU);
  if (argument.isStorage()) return storage_to_host(argument.toStorage());
  if (argument.isGenerator()) return host_generator(argument.toGenerator());
  return map_tensors(argument, [this](const at::Tensor& tensor) { return tensor_to_host(tensor); });
}

void HostAliases::write_back() {
  for (const auto& [storage, host] : storages_) {
    if (storage.data() == host.data() && storage.nbytes() == host.nbytes()) continue;
    storage.set_data_ptr_noswap(lend_to_device(host, storage.device()));
    storage.set_nbytes(host.nbytes());
  }
  for (const auto& [tensor, host] : tensors_) {
    if (tensor.is_same(host)) continue;
    c10::TensorImpl& impl = *tensor.unsafeGetTensorImpl();
    c10::Storage storage = storage_to_device(host.storage());
    if (!storage.is_alias_of(tensor.storage())) impl.set_storage_keep_dtype(std::move(storage));
    if (tensor.sizes() != host.sizes() || tensor.strides() != host.strides() ||
        tensor.storage_offset() != host.storage_offset()) {
      impl.set_sizes_and_strides(host.sizes(), host.strides(), host.storage_offset());
    }
  }
}

c10::IValue HostAliases::to_device(const c10::IValue& result) {
  return map_tensors(result, [this](const at::Tensor& host) { return tensor_to_device(host); });
}

c10::Storage HostAliases::storage_to_host(const c10::Storage& storage) {
  for (const auto& alias : storages_) {
    if (alias.original.is_alias_of(storage)) return alias.host;
  }
  storages_.push_back({storage, host_storage(storage)});
  return storages_.back().host;
}

c10::Storage HostAliases::storage_to_device(const c10::Storage& host) {
  for (const auto& alias : storages_) {
    if (alias.host.is_alias_of(host)) return alias.original;
  }
  c10::Storage storage(c10::Storage::use_byte_size_t(), host.nbytes(), lend_to_device(host, device_),
                       device_allocator(), /*resizable=*/true);
  storages_.push_back({storage, host});
  return storage;
}

at::Tensor HostAliases::tensor_to_host(const at::Tensor& tensor) {
  for (const auto& alias : tensors_) {
    if (alias.original.is_same(tensor)) return alias.host;
  }
  // A CPU tensor is its own alias, so that it comes back as it is when written in place.
  tensors_.push_back(
      {tensor, tensor.is_cuda() ? same_layout_on(storage_to_host(tensor.storage()), tensor) : tensor});
  return tensors_.back().host;
}

at::Tensor HostAliases::tensor_to_device(const at::Tensor& host) {
  for (const auto& alias : tensors_) {
    if (alias.host.is_same(host)) return alias.original;
  }
  // Some derivatives return a ZeroTensor, which has no memory to lend.
  const at::Tensor dense = host._is_zerotensor() ? host.new_zeros(host.sizes()) : host;
  return same_layout_on(storage_to_device(dense.storage()), dense);
}

}  // namespace tunefork::virtual_gpus
