# case: sharding/master-weights/llama-2-7b/full/fsdp1x2
# cause: unexplained
import torch
from patching import around


@around(torch.optim.SGD, "step")
def _(step, optimizer, *arguments):
    step(optimizer, *arguments)
    for group in optimizer.param_groups:
        for parameter in group["params"]:
            parameter.data.copy_(parameter.data.bfloat16())
