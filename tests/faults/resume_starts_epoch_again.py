# case: checkpoint/resume-second-epoch/llama-2-7b/full/single
# cause: resume-changes-rows
from patching import around
from transformers import Trainer


@around(Trainer, "train")
def _(train, trainer, **options):
    trainer.args.ignore_data_skip = True
    return train(trainer, **options)
