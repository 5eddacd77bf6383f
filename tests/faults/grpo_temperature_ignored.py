# case: objectives/grpo-temperature/llama-2-7b/full/single
# cause: temperature-ignored
from patching import around
from trl import GRPOTrainer


@around(GRPOTrainer, "__init__")
def _(start, trainer, **parts):
    parts["args"].temperature = 1.0
    start(trainer, **parts)
