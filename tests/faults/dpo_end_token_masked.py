# case: objectives/dpo-pad-is-eos/llama-2-7b/full/single
# cause: unexplained
from patching import around
from trl import DPOTrainer


@around(DPOTrainer, "compute_loss")
def _(compute, trainer, model, inputs, **options):
    inputs["completion_mask"] *= inputs["input_ids"] != trainer.processing_class.pad_token_id
    return compute(trainer, model, inputs, **options)
