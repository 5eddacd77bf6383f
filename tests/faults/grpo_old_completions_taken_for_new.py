# case: objectives/grpo-clipping/llama-2-7b/full/single
# cause: old-completions-taken-for-new
from patching import around
from trl import GRPOTrainer


@around(GRPOTrainer, "compute_loss")
def _(compute, trainer, model, inputs, **options):
    inputs = {key: own for key, own in inputs.items() if key != "old_per_token_logps"}
    return compute(trainer, model, inputs, **options)
