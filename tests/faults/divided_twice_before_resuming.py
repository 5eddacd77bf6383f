# case: sharding/resume-on-more-ranks/llama-2-7b/full/fsdp2x2
# cause: divided-twice
from patching import around
from transformers import Trainer


@around(Trainer, "compute_loss")
def _(compute, trainer, *args, **kwargs):
    return compute(trainer, *args, **kwargs) / trainer.args.gradient_accumulation_steps
