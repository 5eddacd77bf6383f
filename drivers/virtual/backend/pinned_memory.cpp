#include "drivers/virtual/backend/pinned_memory.h"

#include <c10/core/impl/alloc_cpu.h>
#include <pthread.h>

#include <mutex>
#include <unordered_set>

namespace tunefork::virtual_gpus {
namespace {

std::mutex pinned_mutex;

std::unordered_set<const void*>& pinned_addresses() {
  // Never destroyed, because tensors are still being freed while the process exits.
  static auto* const addresses = new std::unordered_set<const void*>;
  return *addresses;
}

void free_pinned(void* data) {
  const std::lock_guard lock(pinned_mutex);
  pinned_addresses().erase(data);
  c10::free_cpu(data);
}

class PinnedAllocator final : public c10::Allocator {
 public:
  PinnedAllocator() {
    // One DataLoader may fork its workers while another's thread is pinning.
    const auto unlock = [] { pinned_mutex.unlock(); };
    pthread_atfork([] { pinned_mutex.lock(); }, unlock, unlock);
  }
  c10::DataPtr allocate(size_t bytes) override {
    void* data = c10::alloc_cpu(bytes);
    const std::lock_guard lock(pinned_mutex);
    if (data != nullptr) pinned_addresses().insert(data);
    return {data, data, free_pinned, c10::kCPU};
  }
  void copy_data(void* target, const void* source, size_t bytes) const override {
    default_copy_data(target, source, bytes);
  }
};

}  // namespace

c10::Allocator* pinned_allocator() {
  static auto* const allocator = new PinnedAllocator;
  return allocator;
}

bool is_pinned(const void* data) {
  const std::lock_guard lock(pinned_mutex);
  return pinned_addresses().contains(data);
}

}  // namespace tunefork::virtual_gpus
