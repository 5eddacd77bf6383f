# case: models/dropout-checkpointing/llama-2-7b/full/single
# cause: recomputed-with-other-masks
from patching import around
from transformers import modeling_utils


@around(modeling_utils, "checkpoint")
def _(checkpoint, *arguments, **options):
    return checkpoint(*arguments, **options, preserve_rng_state=False)
