#include "drivers/virtual/backend/memory.h"

#include <c10/core/CPUAllocator.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>

#include "drivers/virtual/backend/devices.h"

namespace tunefork::virtual_gpus {
namespace {

struct Usage {
  std::atomic<int64_t> now;
  std::atomic<int64_t> peak;
};

std::array<Usage, max_devices> usage_by_device;

// What a device pointer owns. `bytes` is kept apart because a kernel may resize `host`.
struct Loan {
  c10::Storage host;
  c10::DeviceIndex device;
  int64_t bytes;
};

void end_loan(void* context) {
  const auto* loan = static_cast<Loan*>(context);
  usage_by_device[loan->device].now -= loan->bytes;
  delete loan;
}

c10::DataPtr allocate_on(c10::Device device, size_t bytes) {
  const c10::Storage host(c10::Storage::use_byte_size_t(), bytes, c10::GetCPUAllocator(), /*resizable=*/true);
  return lend_to_device(host, device);
}

class DeviceAllocator final : public c10::Allocator {
 public:
  c10::DataPtr allocate(size_t bytes) override { return allocate_on(current_device(), bytes); }
  void copy_data(void* target, const void* source, size_t bytes) const override {
    default_copy_data(target, source, bytes);
  }
};

}  // namespace

c10::Allocator* device_allocator() {
  static auto* const allocator = new DeviceAllocator;
  return allocator;
}

c10::DataPtr lend_to_device(const c10::Storage& host, c10::Device device) {
  const auto bytes = static_cast<int64_t>(host.nbytes());
  Usage& usage = usage_by_device[device.index()];
  TORCH_CHECK_WITH(OutOfMemoryError, usage.now + bytes <= bytes_per_device,
                   "CUDA out of memory. Tried to allocate ", bytes, " bytes on virtual GPU ", device);
  const int64_t now = usage.now += bytes;
  int64_t peak = usage.peak;
  while (peak < now && !usage.peak.compare_exchange_weak(peak, now)) {
  }
  return {host.mutable_data(), new Loan{host, device.index(), bytes}, end_loan, device};
}

c10::Storage host_storage(const c10::Storage& storage) {
  if (const auto* loan = storage.data_ptr().cast_context<Loan>(end_loan)) return loan->host;

  // torch made this storage around memory that it was given, as it does for a slice of another storage.
  c10::DataPtr bytes(
      storage.mutable_data(), new c10::Storage(storage),
      [](void* owner) { delete static_cast<c10::Storage*>(owner); }, c10::kCPU);
  return {c10::Storage::use_byte_size_t(), storage.nbytes(), std::move(bytes)};
}

void resize_storage(c10::StorageImpl& storage, size_t bytes) {
  c10::DataPtr resized = allocate_on(storage.device(), bytes);
  const size_t kept = std::min(bytes, storage.nbytes());
  if (kept > 0) std::memcpy(resized.get(), storage.data(), kept);
  storage.set_data_ptr_noswap(std::move(resized));
  storage.set_nbytes(bytes);
}

int64_t bytes_in_use(c10::DeviceIndex device) { return usage_by_device[device].now; }

int64_t peak_bytes(c10::DeviceIndex device) { return usage_by_device[device].peak; }

void reset_peak_bytes(c10::DeviceIndex device) { usage_by_device[device].peak = bytes_in_use(device); }

}  // namespace tunefork::virtual_gpus
