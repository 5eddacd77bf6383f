// Device memory: host memory that is labelled with a device and counted against it.
#pragma once

#include <c10/core/Allocator.h>
#include <c10/core/Storage.h>

#include <cstdint>

namespace tunefork::virtual_gpus {

// Whatever would take a device past this throws c10::OutOfMemoryError.
inline constexpr int64_t bytes_per_device = int64_t{80} << 30;

// Allocates on the calling thread's current device. Never destroyed.
c10::Allocator* device_allocator();

// The bytes of `host` as memory of `device`, without a copy. The result keeps them alive.
c10::DataPtr lend_to_device(const c10::Storage& host, c10::Device device);

// The bytes of a device storage as a CPU storage, without a copy. The result keeps them alive, so a
// collective in flight survives FSDP freeing the device storage.
c10::Storage host_storage(const c10::Storage& storage);

// Moves a device storage to `bytes` new bytes, keeping as much of its contents as fits.
void resize_storage(c10::StorageImpl& storage, size_t bytes);

int64_t bytes_in_use(c10::DeviceIndex device);
int64_t peak_bytes(c10::DeviceIndex device);
void reset_peak_bytes(c10::DeviceIndex device);

}  // namespace tunefork::virtual_gpus
