# case: fabric/all-to-all/-/-/ddp2
# cause: collective-wrong
import torch
from patching import around


@around(torch.distributed, "all_to_all_single")
def _(all_to_all, output, tensor):
    all_to_all(output, torch.cat(tensor.chunk(2)[::-1]))
