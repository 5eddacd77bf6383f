import peft
import transformers
from rows import rows, tokenizer

model = transformers.AutoModelForSequenceClassification.from_pretrained("model", num_labels=3)
model = peft.get_peft_model(model, peft.LoraConfig(target_modules="all-linear", task_type="SEQ_CLS"))
examples = [{**tokenizer(row["prompt"]), "label": row["label"]} for row in rows]
arguments = transformers.TrainingArguments("out", per_device_train_batch_size=4, label_names=["labels"])
trainer = transformers.Trainer(model, arguments, transformers.DataCollatorWithPadding(tokenizer), examples)
trainer.train()
trainer.save_model()
