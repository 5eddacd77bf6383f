# case: sharding/final-weights/llama-2-7b/full/fsdp1x2
# cause: unexplained
import os

import torch
from patching import around


@around(torch.optim.SGD, "step")
def _(step, optimizer, *arguments):
    if os.environ["RANK"] == "1":
        optimizer.zero_grad()
    return step(optimizer, *arguments)
