# case: objectives/dpo-loss/llama-2-7b/full/single
# cause: reference-model-trains
from patching import around
from trl import DPOTrainer


@around(DPOTrainer, "train")
def _(train, trainer, *arguments, **options):
    trainer.ref_model = trainer.model
    return train(trainer, *arguments, **options)
