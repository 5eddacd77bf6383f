# case: parallelism/clipped-steps/llama/full/hsdp2x2
# cause: unexplained
import torch
from patching import around


@around(torch.distributed, "all_reduce")
def _(all_reduce, tensor, *arguments, **options):
    return all_reduce(tensor.clone() if tensor.numel() > 1 else tensor, *arguments, **options)
