# case: models/reentrant-checkpointing/llama-2-7b/full/single
# cause: setting-ignored
from patching import around
from transformers import PreTrainedModel


@around(PreTrainedModel, "activation_checkpointing_enable")
def _(*_, **__):
    pass
