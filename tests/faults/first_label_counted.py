# case: loss/first-label/llama-2-7b/full/single
# cause: first-label-counted
from patching import around
from transformers import Trainer


@around(Trainer, "_get_num_items_in_batch")
def _(_, trainer, batches, device):
    return sum(batch["labels"].ne(-100).sum() for batch in batches)
