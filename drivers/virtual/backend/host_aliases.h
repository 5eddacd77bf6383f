// Lets a CPU kernel work on device tensors, through CPU tensors that share their memory.
#pragma once

#include <ATen/core/Tensor.h>
#include <ATen/core/ivalue.h>

#include <vector>

namespace tunefork::virtual_gpus {

// The aliases of one operator call: to_host() each argument, run the kernel, write_back(), then
// to_device() each result. Tensors that are identical or share storage on one side do so on the other.
class HostAliases {
 public:
  // `device` is where tensors that the kernel creates will be.
  explicit HostAliases(c10::Device device) : device_(device) {}

  // Replaces tensors (in lists too), storages, devices and generators. The rest is returned as it is.
  c10::IValue to_host(const c10::IValue& argument);

  // Gives the device tensors whatever storage and shape the kernel gave their aliases, as resize_, set_
  // and out= arguments require.
  void write_back();

  // An alias becomes the argument that it stood for, and a new tensor is lent to the device.
  c10::IValue to_device(const c10::IValue& result);

 private:
  template <class T>
  struct Alias {
    T original;
    T host;
  };

  c10::Storage storage_to_host(const c10::Storage& storage);
  c10::Storage storage_to_device(const c10::Storage& host);
  at::Tensor tensor_to_host(const at::Tensor& tensor);
  at::Tensor tensor_to_device(const at::Tensor& host);

  c10::Device device_;
  std::vector<Alias<c10::Storage>> storages_;
  std::vector<Alias<at::Tensor>> tensors_;
};

}  // namespace tunefork::virtual_gpus
