import transformers
from rows import collator, examples

arguments = transformers.TrainingArguments(
    "out", per_device_train_batch_size=2, gradient_accumulation_steps=2, warmup_steps=2, bf16=True
)
model = transformers.AutoModelForCausalLM.from_pretrained("model")
trainer = transformers.Trainer(model, arguments, collator, examples)
trainer.train()
trainer.save_model()
