# case: fabric/all-reduce/-/-/ddp2
# cause: collective-wrong
import torch
from patching import around


@around(torch.distributed, "all_reduce")
def _(all_reduce, tensor):
    if torch.distributed.get_rank() == 1:
        tensor[-1] = 0
    all_reduce(tensor)
