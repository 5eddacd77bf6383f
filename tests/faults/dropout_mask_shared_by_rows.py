# case: lora/dropout/llama-2-7b/lora/single
# cause: setting-ignored
import torch
from patching import around


@around(torch.nn.functional, "dropout")
def _(drop, x, *arguments, **options):
    return x * drop(torch.ones_like(x[:1]), *arguments, **options)
