#include "drivers/virtual/backend/device_guard.h"

#include <c10/core/impl/DeviceGuardImplInterface.h>

#include <chrono>

#include "drivers/virtual/backend/devices.h"
#include "drivers/virtual/backend/torch_version.h"

namespace tunefork::virtual_gpus {
namespace {

using Instant = std::chrono::steady_clock::time_point;

class DeviceGuard final : public c10::impl::DeviceGuardImplInterface {
 public:
  c10::DeviceType type() const override { return c10::kCUDA; }
  c10::DeviceIndex deviceCount() const noexcept override { return device_count(); }
  c10::Device getDevice() const override { return current_device(); }
  void setDevice(c10::Device device) const override { set_current_device(device); }
  void uncheckedSetDevice(c10::Device device) const noexcept override {
    if (device.index() < device_count()) set_current_device(device);
  }
  c10::Device exchangeDevice(c10::Device device) const override {
    const c10::Device previous = current_device();
    set_current_device(device);
    return previous;
  }
#if TUNEFORK_TORCH_AT_LEAST(2, 6)
  void synchronizeDevice(c10::DeviceIndex) const override {}
#endif

  c10::Stream getStream(c10::Device device) const noexcept override {
    return c10::Stream(c10::Stream::DEFAULT, device.has_index() ? device : current_device());
  }
  c10::Stream getDefaultStream(c10::Device device) const override { return getStream(device); }
  c10::Stream getStreamFromGlobalPool(c10::Device device, bool) const override { return getStream(device); }
  c10::Stream getNewStream(c10::Device device, int) const override { return getStream(device); }
  c10::Stream exchangeStream(c10::Stream stream) const noexcept override { return stream; }
  bool queryStream(const c10::Stream&) const override { return true; }
  void synchronizeStream(const c10::Stream&) const override {}

  void record(void** event, const c10::Stream&, c10::DeviceIndex, c10::EventFlag) const override {
    if (*event == nullptr) *event = new Instant;
    *static_cast<Instant*>(*event) = std::chrono::steady_clock::now();
  }
  void destroyEvent(void* event, c10::DeviceIndex) const noexcept override {
    delete static_cast<Instant*>(event);
  }
  double elapsedTime(void* start, void* end, c10::DeviceIndex) const override {
    TORCH_CHECK(start && end, "Both events must be recorded before calculating elapsed time.");
    const auto elapsed = *static_cast<Instant*>(end) - *static_cast<Instant*>(start);
    return std::chrono::duration<double, std::milli>(elapsed).count();
  }
  void block(void*, const c10::Stream&) const override {}
  bool queryEvent(void*) const override { return true; }
  void synchronizeEvent(void*) const override {}
};

}  // namespace

void register_device_guard() {
  const c10::impl::DeviceGuardImplRegistrar registrar(c10::kCUDA, new DeviceGuard);
}

}  // namespace tunefork::virtual_gpus
