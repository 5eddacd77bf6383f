# case: accumulation/three-windows/llama-2-7b/full/single
# cause: stale-gradients
import torch
from patching import around


@around(torch.nn.Module, "zero_grad")
def _(*_, **__):
    pass
