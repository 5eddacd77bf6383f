# case: sharding/gradients-only/llama-2-7b/full/fsdp2x2
# cause: sharding-mode-ignored
from accelerate import Accelerator
from patching import around


@around(Accelerator, "prepare")
def _(prepare, accelerator, *parts):
    accelerator.state.fsdp_plugin.reshard_after_forward = True
    return prepare(accelerator, *parts)
