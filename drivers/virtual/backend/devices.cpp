#include "drivers/virtual/backend/devices.h"

#include <atomic>

namespace tunefork::virtual_gpus {
namespace {

std::atomic<c10::DeviceIndex> visible_devices = max_devices;
thread_local c10::DeviceIndex current_index = 0;

}  // namespace

c10::DeviceIndex device_count() { return visible_devices; }

void set_device_count(c10::DeviceIndex count) { visible_devices = count; }

c10::Device current_device() { return {c10::kCUDA, current_index}; }

void set_current_device(c10::Device device) { current_index = resolve(device).index(); }

c10::Device resolve(c10::Device device) {
  TORCH_CHECK(device.index() < device_count(), "CUDA error: invalid device ordinal (", device, " of ",
              static_cast<int>(device_count()), " virtual GPUs)");
  return device.has_index() ? device : current_device();
}

}  // namespace tunefork::virtual_gpus
