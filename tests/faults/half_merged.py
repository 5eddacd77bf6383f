# case: lora/merge/llama-2-7b/lora/single
# cause: merge-wrong
from patching import around
from peft.tuners.lora import Linear


@around(Linear, "get_delta_weight")
def _(delta, *arguments):
    return delta(*arguments) / 2
