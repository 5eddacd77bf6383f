# case: optimizer/adamw-8bit/llama-2-7b/full/single
# cause: unexplained
from bitsandbytes.optim.optimizer import Optimizer8bit
from patching import around


@around(Optimizer8bit, "step")
def _(step, optimizer, *arguments, **options):
    for group in optimizer.param_groups:
        group["betas"] = (0.8, 0.999)
    return step(optimizer, *arguments, **options)
