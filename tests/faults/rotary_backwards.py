# case: models/architecture/llama-2-7b/full/single
# cause: unexplained
from patching import around
from transformers.models.llama import modeling_llama


@around(modeling_llama, "rotate_half")
def _(rotate_half, x):
    return -rotate_half(x)
