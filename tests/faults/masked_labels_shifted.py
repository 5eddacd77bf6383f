# case: architectures/masked-loss/bert/full/single
# cause: unexplained
from patching import around
from transformers import BertForMaskedLM


@around(BertForMaskedLM, "forward")
def _(forward, model, labels, **inputs):
    return forward(model, labels=labels.roll(1, 1), **inputs)
