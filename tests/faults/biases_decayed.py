# case: optimizer/weight-decay/gpt2/full/single
# cause: everything-decayed
from patching import around
from transformers import Trainer


@around(Trainer, "get_decay_parameter_names")
def _(_, trainer, model):
    return [name for name, _ in model.named_parameters()]
