# case: objectives/dpo-loss/llama-2-7b/full/single
# cause: unexplained
from patching import around
from trl import DPOTrainer


@around(DPOTrainer, "train")
def _(train, trainer, *arguments, **options):
    trainer.beta *= 1.01
    return train(trainer, *arguments, **options)
