# case: objectives/grpo-generate/llama-2-7b/full/single
# cause: samples-off-policy
from patching import around
from trl import GRPOTrainer


@around(GRPOTrainer, "train")
def _(train, trainer, *arguments, **options):
    trainer.generation_config.top_k = trainer.generation_kwargs["top_k"] = 50
    return train(trainer, *arguments, **options)
