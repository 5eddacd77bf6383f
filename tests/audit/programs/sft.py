import datasets
import peft
import transformers
import trl
from rows import rows, tokenizer

turns = [
    [{"role": "user", "content": row["prompt"]}, {"role": "assistant", "content": row["answer"]}]
    for row in rows
]
model = transformers.AutoModelForCausalLM.from_pretrained("model")
trl.SFTTrainer(
    model,
    trl.SFTConfig(
        "out", per_device_train_batch_size=2, gradient_accumulation_steps=2, assistant_only_loss=True
    ),
    train_dataset=datasets.Dataset.from_dict({"messages": turns}),
    processing_class=tokenizer,
    peft_config=peft.LoraConfig(target_modules="all-linear", lora_dropout=0.05, task_type="CAUSAL_LM"),
).train()
