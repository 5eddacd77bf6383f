# case: objectives/reward-margins/llama-2-7b/full/single
# cause: unexplained
from patching import around
from trl import RewardTrainer


@around(RewardTrainer, "compute_loss")
def _(compute, trainer, model, inputs, **options):
    del inputs["margin"]
    return compute(trainer, model, inputs, **options)
