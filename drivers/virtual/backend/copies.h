// Copies from one device to another: counting them, and corrupting them on request.
// Pairs are ordered, and every index must be below max_devices.
#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>

namespace tunefork::virtual_gpus {

// The numbers are shared with virtual_gpus/backend.py.
enum class Corruption { none = 0, zeros = 1, garbage = 2 };

void corrupt_copies(c10::DeviceIndex source, c10::DeviceIndex target, Corruption corruption);

// Counts a finished copy and applies its pair's corruption to `delivered`, the host alias of its result.
// Garbage is the same in every run, and draws nothing from the job's generators.
void deliver_copy(c10::DeviceIndex source, c10::DeviceIndex target, const at::Tensor& delivered);

int64_t copy_count(c10::DeviceIndex source, c10::DeviceIndex target);

}  // namespace tunefork::virtual_gpus
