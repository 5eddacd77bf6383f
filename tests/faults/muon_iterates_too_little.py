# case: optimizer/muon/llama-2-7b/full/single
# cause: unexplained
import torch
from patching import around


@around(torch.optim.Muon, "step")
def _(step, optimizer, *arguments, **options):
    optimizer.param_groups[0]["ns_steps"] = 4
    return step(optimizer, *arguments, **options)
