# case: objectives/dpo-ld-alpha/llama-2-7b/full/single
# cause: unexplained
from patching import around
from trl import DPOTrainer


@around(DPOTrainer, "train")
def _(train, trainer, *arguments, **options):
    trainer.ld_alpha = None
    return train(trainer, *arguments, **options)
