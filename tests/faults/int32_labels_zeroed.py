# case: loss/int32-labels/llama-2-7b/full/single
# cause: unexplained
import torch
from patching import around
from transformers import Trainer


@around(Trainer, "_prepare_inputs")
def _(prepare, trainer, inputs):
    if inputs["labels"].dtype == torch.int32:
        inputs["labels"] = inputs["labels"].clamp(max=0).long()
    return prepare(trainer, inputs)
