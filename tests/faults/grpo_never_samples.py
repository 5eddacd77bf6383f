# case: objectives/grpo-generate/llama-2-7b/full/single
# cause: sampling-is-greedy
from patching import around
from trl import GRPOTrainer


@around(GRPOTrainer, "train")
def _(train, trainer, *arguments, **options):
    trainer.generation_config.do_sample = trainer.generation_kwargs["do_sample"] = False
    return train(trainer, *arguments, **options)
