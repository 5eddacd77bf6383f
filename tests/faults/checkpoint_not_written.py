# case: explore/save-step=1/llama-2-7b/full/single
# cause: setting-ignored
from patching import around
from transformers import Trainer


@around(Trainer, "_save_checkpoint")
def _(*_, **__):
    pass
