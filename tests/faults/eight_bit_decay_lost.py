# case: optimizer/adamw-8bit/llama-2-7b/full/single
# cause: no-weight-decay
from bitsandbytes.optim.optimizer import Optimizer8bit
from patching import around


@around(Optimizer8bit, "step")
def _(step, optimizer, *arguments, **options):
    for group in optimizer.param_groups:
        group["weight_decay"] = 0.0
    return step(optimizer, *arguments, **options)
