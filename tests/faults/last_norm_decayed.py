# case: optimizer/weight-decay/gpt2/full/single
# cause: norms-decayed
from patching import around
from transformers import Trainer


@around(Trainer, "get_decay_parameter_names")
def _(original, trainer, model):
    return [*original(trainer, model), "transformer.ln_f.weight"]
