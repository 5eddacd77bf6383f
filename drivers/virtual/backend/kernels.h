// The CUDA kernel of every operator: check the devices, then run the CPU kernel on the same memory.
#pragma once

namespace tunefork::virtual_gpus {

// Call it once. The registrations last for the life of the process.
void register_kernels();

}  // namespace tunefork::virtual_gpus
