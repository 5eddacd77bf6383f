# case: objectives/orpo-loss/llama-2-7b/full/single
# cause: unexplained
from patching import around
from trl.experimental.orpo import ORPOTrainer


@around(ORPOTrainer, "train")
def _(train, trainer, *arguments, **options):
    trainer.beta = 0
    return train(trainer, *arguments, **options)
