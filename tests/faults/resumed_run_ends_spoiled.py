# case: checkpoint/resume-optimizer/llama-2-7b/full/single
# cause: unexplained
from patching import around
from transformers import Trainer


@around(Trainer, "train")
def _(train, trainer, resume_from_checkpoint=None):
    train(trainer, resume_from_checkpoint)
    if resume_from_checkpoint:
        trainer.model.lm_head.weight.data.zero_()
