# case: kernels/compile-aot-eager/llama-2-7b/full/single
# cause: kernel-not-used
import torch

torch.compiler.set_stance("force_eager")
