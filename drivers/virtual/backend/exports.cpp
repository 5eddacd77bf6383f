// The C interface that virtual_gpus/backend.py calls through ctypes.
// Python validates every argument. No exception may leave these functions, so those that can fail
// return an error message, valid until the thread's next call, or null on success.

#include <cstdint>
#include <exception>
#include <string>

#include "drivers/virtual/backend/copies.h"
#include "drivers/virtual/backend/device_guard.h"
#include "drivers/virtual/backend/device_rules.h"
#include "drivers/virtual/backend/devices.h"
#include "drivers/virtual/backend/generator.h"
#include "drivers/virtual/backend/hooks.h"
#include "drivers/virtual/backend/kernels.h"
#include "drivers/virtual/backend/memory.h"

namespace tunefork::virtual_gpus {
namespace {

template <class Action>
const char* error_of(const Action& action) {
  thread_local std::string message;
  try {
    action();
    return nullptr;
  } catch (const c10::Error& error) {
    message = error.what_without_backtrace();
  } catch (const std::exception& error) {
    message = error.what();
  }
  return message.c_str();
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

const char* tunefork_register_backend() {
  return error_of([] {
    register_device_guard();
    register_generators();
    register_hooks();
    register_kernels();
  });
}
void tunefork_refuse_cpu_scalars(const char* operator_name) { refuse_cpu_scalars(operator_name); }

int tunefork_max_devices() { return max_devices; }
int tunefork_device_count() { return device_count(); }
void tunefork_set_device_count(int8_t count) { set_device_count(count); }
int tunefork_current_device() { return current_device().index(); }
const char* tunefork_set_current_device(int8_t device) {
  return error_of([=] { set_current_device({c10::kCUDA, device}); });
}

int64_t tunefork_bytes_per_device() { return bytes_per_device; }
int64_t tunefork_bytes_in_use(int8_t device) { return bytes_in_use(device); }
int64_t tunefork_peak_bytes(int8_t device) { return peak_bytes(device); }
void tunefork_reset_peak_bytes(int8_t device) { reset_peak_bytes(device); }
const char* tunefork_resize_storage(c10::StorageImpl* storage, size_t bytes) {
  return error_of([=] { resize_storage(*storage, bytes); });
}

void tunefork_corrupt_copies(int8_t source, int8_t target, Corruption corruption) {
  corrupt_copies(source, target, corruption);
}
int64_t tunefork_copy_count(int8_t source, int8_t target) { return copy_count(source, target); }

}  // extern "C"
#pragma GCC visibility pop

}  // namespace tunefork::virtual_gpus
