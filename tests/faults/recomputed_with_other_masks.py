# case: models/dropout-checkpointing/llama-2-7b/full/single
# cause: unexplained
from patching import around
from transformers import PreTrainedModel


@around(PreTrainedModel, "gradient_checkpointing_enable")
def _(enable, model, *_, **__):
    enable(model, {"use_reentrant": False, "preserve_rng_state": False})
