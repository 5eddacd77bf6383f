# case: lora/default-start/llama-2-7b/lora/single
# cause: wrong-initial-weights
from patching import around
from peft.tuners.lora import LoraLayer


@around(LoraLayer, "reset_lora_parameters")
def _(*_, **__):
    pass
