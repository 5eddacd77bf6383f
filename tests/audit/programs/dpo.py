import datasets
import transformers
import trl
from rows import tokenizer

pairs = datasets.Dataset.from_json("pairs.jsonl")
model = transformers.AutoModelForCausalLM.from_pretrained("model")
arguments = trl.DPOConfig("out", per_device_train_batch_size=2, gradient_accumulation_steps=2)
trainer = trl.DPOTrainer(model, args=arguments, train_dataset=pairs, processing_class=tokenizer)
trainer.train()
