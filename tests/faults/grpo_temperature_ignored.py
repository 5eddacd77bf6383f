# case: objectives/grpo-temperature/llama-2-7b/full/single
# cause: temperature-ignored
from patching import around
from trl import GRPOTrainer


@around(GRPOTrainer, "train")
def _(train, trainer, *arguments, **options):
    trainer.temperature = 1.0
    return train(trainer, *arguments, **options)
