// Pinned memory: ordinary host memory whose origin is remembered. Nothing is page-locked.
// DDP asserts that its buffers are pinned, and pin_memory() copies only a tensor that is not.
#pragma once

#include <c10/core/Allocator.h>

namespace tunefork::virtual_gpus {

// Never destroyed.
c10::Allocator* pinned_allocator();

// Whether `data` is the start of a live allocation of pinned_allocator().
bool is_pinned(const void* data);

}  // namespace tunefork::virtual_gpus
