# case: objectives/kto-loss/llama-2-7b/full/single
# cause: unexplained
from patching import around
from trl import KTOTrainer


@around(KTOTrainer, "compute_loss")
def _(compute, trainer, model, inputs, **options):
    inputs["label"] = ~inputs["label"]
    return compute(trainer, model, inputs, **options)
