# case: trl/completion-only/llama-2-7b/full/single
# cause: prompt-trained-on
from patching import around
from trl.trainer.sft_trainer import DataCollatorForLanguageModeling


@around(DataCollatorForLanguageModeling, "torch_call")
def _(collate, collator, examples):
    batch = collate(collator, examples)
    batch["labels"] = batch["input_ids"].clone()
    return batch
