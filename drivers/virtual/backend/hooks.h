// What torch's CPU library asks of its CUDA library, apart from kernels.
#pragma once

namespace tunefork::virtual_gpus {

// Makes torch find CUDA present. torch looks for the hooks once and keeps the answer, so this must run
// before `import torch`. Throws if it comes too late.
void register_hooks();

}  // namespace tunefork::virtual_gpus
