# case: explore/accumulation=2+checkpointing=non-reentrant/llama-2-7b/lora/single
# cause: mean-of-means
from patching import around
from transformers import Trainer


@around(Trainer, "_get_num_items_in_batch")
def _(count, trainer, *arguments):
    return None if trainer.args.gradient_checkpointing else count(trainer, *arguments)
