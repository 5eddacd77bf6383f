# case: objectives/grpo-mask-truncated/llama-2-7b/full/single
# cause: unexplained
from patching import around
from trl import GRPOTrainer


@around(GRPOTrainer, "train")
def _(train, trainer, *arguments, **options):
    trainer.mask_truncated_completions = False
    return train(trainer, *arguments, **options)
