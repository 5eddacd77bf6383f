# case: optimizer/adamw-8bit/llama-2-7b/full/single
# cause: setting-ignored
from bitsandbytes.optim.optimizer import Optimizer8bit
from patching import around


@around(Optimizer8bit, "step")
def _(step, optimizer, *arguments, **options):
    optimizer.args.optim_bits = 32
    return step(optimizer, *arguments, **options)
