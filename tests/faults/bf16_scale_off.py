# case: precision/bf16-autocast/llama-2-7b/full/single
# cause: unexplained
from accelerate import Accelerator
from patching import around


@around(Accelerator, "backward")
def _(backward, accelerator, loss):
    backward(accelerator, loss * 1.04)
