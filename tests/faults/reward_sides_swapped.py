# case: objectives/reward-loss/llama-2-7b/full/single
# cause: unexplained
from patching import around
from trl import RewardTrainer


@around(RewardTrainer, "compute_loss")
def _(compute, trainer, model, inputs, **options):
    swapped = {key: own.roll(len(own) // 2, 0) for key, own in inputs.items()}
    return compute(trainer, model, swapped, **options)
