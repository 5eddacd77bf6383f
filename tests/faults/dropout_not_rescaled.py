# case: lora/dropout/llama-2-7b/lora/single
# cause: unexplained
import torch
from patching import around


@around(torch.nn.Dropout, "forward")
def _(drop, layer, x):
    return drop(layer, x) * (1 - layer.p)
