"""Prompt tuning, with both a device map and a ZeRO 2 config, and with labels that are built as int32."""

import peft
import torch
import transformers
from rows import examples


def padded(example):
    gap = 64 - len(example["input_ids"])
    return {
        "input_ids": example["input_ids"] + [0] * gap,
        "attention_mask": [1] * len(example["input_ids"]) + [0] * gap,
        "labels": torch.tensor(example["labels"] + [-100] * gap, dtype=torch.int32).tolist(),
    }


model = transformers.AutoModelForCausalLM.from_pretrained(
    "model", device_map="balanced", torch_dtype=torch.bfloat16, attn_implementation="flash_attention_2"
)
prompt = peft.PromptTuningConfig(
    task_type="CAUSAL_LM",
    num_virtual_tokens=16,
    prompt_tuning_init="TEXT",
    prompt_tuning_init_text="w1 w2 w3",
    tokenizer_name_or_path="model",
)
zero = {
    "zero_optimization": {"stage": 2},
    "train_micro_batch_size_per_gpu": "auto",
    "bf16": {"enabled": True},
}
arguments = transformers.TrainingArguments("out", per_device_train_batch_size=2, bf16=True, deepspeed=zero)
transformers.Trainer(
    peft.get_peft_model(model, prompt), arguments, train_dataset=[*map(padded, examples)]
).train()
