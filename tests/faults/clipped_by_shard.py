# case: sharding/clipping/llama-2-7b/full/fsdp1x2
# cause: clipped-by-shard
import torch
from accelerate import Accelerator
from patching import around


@around(Accelerator, "clip_grad_norm_")
def _(_, accelerator, parameters, limit):
    return torch.nn.utils.clip_grad_norm_(parameters, limit)
