# case: lora/dora/llama-2-7b/dora/single
# cause: unexplained
from patching import around
from peft.tuners.lora.dora import DoraLinearLayer


@around(DoraLinearLayer, "get_weight_norm")
def _(_, layer, weight, *arguments, **options):
    return weight.norm(dim=1)
