# case: sharding/accumulation/llama-2-7b/full/fsdp2x2
# cause: unexplained
from accelerate import Accelerator
from patching import around


@around(Accelerator, "backward")
def _(backward, accelerator, loss):
    backward(accelerator, loss)
    if accelerator.sync_gradients and accelerator.process_index == 1:
        accelerator._models[0].model.norm.weight.grad.to_local().zero_()
