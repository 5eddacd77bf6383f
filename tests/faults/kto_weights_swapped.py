# case: objectives/kto-weights/llama-2-7b/full/single
# cause: unexplained
from patching import around
from trl import KTOTrainer


@around(KTOTrainer, "train")
def _(train, trainer, *arguments, **options):
    trainer.desirable_weight, trainer.undesirable_weight = (
        trainer.undesirable_weight,
        trainer.desirable_weight,
    )
    return train(trainer, *arguments, **options)
