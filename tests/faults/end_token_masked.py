# case: trl/pad-is-eos/llama-2-7b/full/single
# cause: end-token-masked
from patching import around
from trl.trainer.sft_trainer import DataCollatorForLanguageModeling


@around(DataCollatorForLanguageModeling, "torch_call")
def _(collate, collator, examples):
    batch = collate(collator, examples)
    batch["labels"][batch["input_ids"] == collator.pad_token_id] = -100
    return batch
