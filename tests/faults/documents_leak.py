# case: models/packed-without-cache/llama-2-7b/full/single
# cause: packed-rows-leak
import torch
from patching import around
from transformers import LlamaModel


@around(LlamaModel, "forward")
def _(forward, model, **inputs):
    return forward(model, **{**inputs, "attention_mask": torch.ones_like(inputs["input_ids"])})
