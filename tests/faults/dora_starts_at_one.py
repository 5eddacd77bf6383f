# case: lora/default-start/llama-2-7b/dora/single
# cause: wrong-initial-weights
from patching import around
from peft.tuners.lora.dora import DoraLinearLayer


@around(DoraLinearLayer, "update_layer")
def _(update, layer, **options):
    update(layer, **options)
    layer.weight.data.fill_(1)
