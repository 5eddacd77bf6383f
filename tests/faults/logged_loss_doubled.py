# case: loss/logged/llama-2-7b/full/single
# cause: logged-loss-wrong
from patching import around
from transformers import Trainer


@around(Trainer, "log")
def _(log, trainer, logs, *rest):
    return log(trainer, {key: 2 * value if key == "loss" else value for key, value in logs.items()}, *rest)
