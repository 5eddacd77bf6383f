# case: optimizer/adafactor/llama-2-7b/full/single
# cause: unexplained
from patching import around
from transformers import Adafactor


@around(Adafactor, "step")
def _(step, optimizer, *arguments, **options):
    for state in optimizer.state.values():
        if "exp_avg_sq_col" in state:
            state["exp_avg_sq_col"].zero_()
    return step(optimizer, *arguments, **options)
