# case: accumulation/ragged-rows/llama-2-7b/full/single
# cause: mean-of-means
from patching import around
from transformers import Trainer


@around(Trainer, "_get_num_items_in_batch")
def _(*_):
    return None
