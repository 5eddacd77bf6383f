# case: accumulation/equal-rows/llama-2-7b/full/single
# cause: unexplained
from patching import around
from transformers import Trainer


@around(Trainer, "train")
def _(train, trainer, **options):
    trainer.model.model.norm.weight.register_hook(lambda gradient: gradient * 1.001)
    return train(trainer, **options)
