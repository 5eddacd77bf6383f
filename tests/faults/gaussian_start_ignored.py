# case: explore/adapter-start=gaussian/llama-2-7b/lora/single
# cause: wrong-initial-weights
from patching import around
from peft.tuners.lora import LoraLayer


@around(LoraLayer, "reset_lora_parameters")
def _(reset, layer, name, _):
    reset(layer, name, True)
