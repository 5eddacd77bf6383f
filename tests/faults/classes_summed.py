# case: classification/multi-label/llama-2-7b/full/single
# cause: unexplained
import torch
from patching import around


@around(torch.nn.BCEWithLogitsLoss, "forward")
def _(forward, loss, logits, target):
    return forward(loss, logits, target) * logits.shape[-1]
