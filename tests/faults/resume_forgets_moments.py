# case: checkpoint/resume-optimizer/llama-2-7b/full/single
# cause: resume-loses-optimizer-state
import torch
from patching import around


@around(torch.optim.Optimizer, "load_state_dict")
def _(load, optimizer, saved):
    load(optimizer, {**saved, "state": {}})
