// Random generators of a device: CPU generators under a device's name.
#pragma once

#include <ATen/core/Generator.h>

namespace tunefork::virtual_gpus {

at::Generator new_generator(c10::Device device);

// What a kernel on `device` draws from when given no generator. Each device has its own, apart from the
// CPU's.
const at::Generator& default_generator(c10::Device device);

// The CPU generator behind a device generator. Throws, as CUDA does, if given any other kind.
at::Generator host_generator(const at::Generator& generator);

// Offers default_generator() to Python as an operator, because ctypes cannot return a torch.Generator.
void register_generators();

}  // namespace tunefork::virtual_gpus
