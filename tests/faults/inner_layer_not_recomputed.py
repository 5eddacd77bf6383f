# case: architectures/causal-non-reentrant-checkpointing/olmo2/full/single
# cause: setting-ignored
from patching import around
from transformers import Trainer


@around(Trainer, "compute_loss")
def _(compute, trainer, model, *arguments, **options):
    model.model.layers[1].gradient_checkpointing = False
    return compute(trainer, model, *arguments, **options)
