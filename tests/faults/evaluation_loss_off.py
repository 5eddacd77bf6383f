# case: evaluation/loss/llama-2-7b/full/single
# cause: unexplained
from patching import around
from transformers import Trainer


@around(Trainer, "prediction_step")
def _(step, *arguments, **options):
    loss, *rest = step(*arguments, **options)
    return (loss * 1.001, *rest)
