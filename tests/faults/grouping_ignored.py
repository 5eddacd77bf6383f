# case: explore/group-by-length/llama-2-7b/full/single
# cause: setting-ignored
from patching import around
from torch.utils.data import RandomSampler
from transformers import Trainer


@around(Trainer, "_get_train_sampler")
def _(_, trainer, *__):
    return RandomSampler(trainer.train_dataset)
