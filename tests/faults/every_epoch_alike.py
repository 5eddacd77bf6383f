# case: data_parallel/shuffling/llama-2-7b/full/ddp2
# cause: shuffle-ignores-epoch
from accelerate.data_loader import SeedableRandomSampler
from patching import around


@around(SeedableRandomSampler, "__iter__")
def _(iterate, sampler):
    sampler.epoch = 0
    return iterate(sampler)
