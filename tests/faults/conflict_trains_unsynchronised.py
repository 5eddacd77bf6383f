# case: placement/map-beside-ranks/llama-2-7b/full/ddp2
# cause: strategy-not-engaged
from accelerate import Accelerator
from patching import around


@around(Accelerator, "prepare")
def _(_, accelerator, *parts):
    return parts if len(parts) > 1 else parts[0]
