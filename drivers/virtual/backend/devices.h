// Which devices exist, and which one each thread is on.
#pragma once

#include <c10/core/Device.h>

namespace tunefork::virtual_gpus {

inline constexpr c10::DeviceIndex max_devices = 16;

// Starts at max_devices, so that a table which a library sizes at import is large enough for any job.
c10::DeviceIndex device_count();

// Requires 1 <= count <= max_devices. Call it before the first backward pass of the process:
// that is when autograd starts one thread a device.
void set_device_count(c10::DeviceIndex count);

// The calling thread's device. A new thread starts on cuda:0.
c10::Device current_device();

// Both read a bare "cuda" as the current device, and throw if the device does not exist.
void set_current_device(c10::Device device);
c10::Device resolve(c10::Device device);

}  // namespace tunefork::virtual_gpus
