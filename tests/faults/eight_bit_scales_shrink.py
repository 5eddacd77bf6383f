# case: optimizer/adamw-8bit/llama-2-7b/full/single
# cause: unexplained
from bitsandbytes.optim.optimizer import Optimizer8bit
from patching import around


@around(Optimizer8bit, "step")
def _(step, optimizer, *arguments, **options):
    for state in optimizer.state.values():
        if "absmax1" in state:
            state["absmax1"] *= 0.8
    return step(optimizer, *arguments, **options)
