# case: lora/rank-and-alpha/llama-2-7b/lora/single
# cause: unexplained
from patching import around
from peft.tuners.lora import LoraLayer


@around(LoraLayer, "update_layer")
def _(update, layer, *arguments, **options):
    update(layer, *arguments, **options)
    layer.scaling["default"] **= -1
