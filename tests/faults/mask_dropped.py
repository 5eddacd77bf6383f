# case: models/left-padding/llama-2-7b/full/single
# cause: unexplained
from patching import around
from transformers import LlamaModel


@around(LlamaModel, "forward")
def _(forward, model, **inputs):
    return forward(model, **{**inputs, "attention_mask": None})
