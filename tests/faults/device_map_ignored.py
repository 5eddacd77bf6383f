# case: placement/in-order/llama-2-7b/full/split2
# cause: strategy-not-engaged
from patching import around
from transformers import AutoModelForCausalLM


@around(AutoModelForCausalLM, "from_pretrained")
def _(load, folder, **options):
    return load(folder, **{**options, "device_map": {"": 0}})
