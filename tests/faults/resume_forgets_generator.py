# case: checkpoint/resume-dropout/llama-2-7b/full/single
# cause: resume-loses-random-state
from patching import around
from transformers import Trainer


@around(Trainer, "_load_rng_state")
def _(*_):
    pass
