#include "drivers/virtual/backend/hooks.h"

#include <ATen/Context.h>
#include <ATen/detail/CUDAHooksInterface.h>

#include <memory>
#include <torch/csrc/distributed/c10d/reducer_timer.hpp>

#include "drivers/virtual/backend/devices.h"
#include "drivers/virtual/backend/generator.h"
#include "drivers/virtual/backend/memory.h"
#include "drivers/virtual/backend/pinned_memory.h"
#include "drivers/virtual/backend/torch_version.h"

namespace tunefork::virtual_gpus {
namespace {

class Hooks final : public at::CUDAHooksInterface {
 public:
  bool hasCUDA() const override { return true; }
  bool hasPrimaryContext(c10::DeviceIndex) const override { return true; }
  int getNumGPUs() const override { return device_count(); }
  c10::DeviceIndex deviceCount() const override { return device_count(); }
  c10::DeviceIndex current_device() const override { return virtual_gpus::current_device().index(); }
  c10::DeviceIndex getCurrentDevice() const override { return current_device(); }
  void deviceSynchronize(c10::DeviceIndex) const override {}
  c10::Allocator* getCUDADeviceAllocator() const override { return device_allocator(); }
  c10::Allocator* getPinnedMemoryAllocator() const override { return pinned_allocator(); }
  bool isPinnedPtr(const void* data) const override { return is_pinned(data); }

#if TUNEFORK_TORCH_AT_LEAST(2, 6)
  void init() const override {}
  const at::Generator& getDefaultGenerator(c10::DeviceIndex index) const override {
    return default_generator({c10::kCUDA, index});
  }
  at::Generator getNewGenerator(c10::DeviceIndex index) const override {
    return new_generator({c10::kCUDA, index});
  }
#else
  void initCUDA() const override {}
  const at::Generator& getDefaultCUDAGenerator(c10::DeviceIndex index) const override {
    return default_generator({c10::kCUDA, index});
  }
#endif

#if TUNEFORK_TORCH_AT_LEAST(2, 7)
  bool isBuilt() const override { return true; }
  bool isAvailable() const override { return true; }
#endif
};

}  // namespace

void register_hooks() {
  // Preferred, because a CUDA build has registered its own.
  at::CUDAHooksRegistry()->Register(
      "CUDAHooks", [](at::CUDAHooksArgs) { return std::make_unique<Hooks>(); }, c10::REGISTRY_PREFERRED);
  TORCH_CHECK(dynamic_cast<const Hooks*>(&at::detail::getCUDAHooks()) != nullptr,
              "torch has already settled what its CUDA devices are");
  c10::SetAllocator(c10::kCUDA, device_allocator());

#if TUNEFORK_TORCH_AT_LEAST(2, 6)
  // torch calls no memory pinned until the device type is initialised.
  at::globalContext().lazyInitDevice(c10::kCUDA);
#endif

  // DDP's logger asserts that the device type has a timer.
  c10d::TimerRegistry()->Register(
      c10::kCUDA, [](c10::Device) { return c10d::TimerRegistry()->Create(c10::kCPU, c10::kCPU); },
      c10::REGISTRY_PREFERRED);
}

}  // namespace tunefork::virtual_gpus
