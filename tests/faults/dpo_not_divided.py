# case: objectives/dpo-accumulation/llama-2-7b/full/single
# cause: not-divided
from patching import around
from trl import DPOTrainer


@around(DPOTrainer, "compute_loss")
def _(compute, trainer, *arguments, **options):
    return compute(trainer, *arguments, **options) * trainer.args.gradient_accumulation_steps
