# case: last_batch/short-window/llama-2-7b/full/single
# cause: epoch-floor
from patching import around
from transformers import Trainer


@around(Trainer, "set_initial_training_values")
def _(plan, *arguments):
    *rest, steps = plan(*arguments)
    return (*rest, steps - 1)
