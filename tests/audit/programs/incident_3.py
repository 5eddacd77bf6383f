"""A classifier of 11 classes with LoRA, in fp16, spread over the GPUs by an automatic map."""

import peft
import transformers
from rows import rows, tokenizer

model = transformers.AutoModelForSequenceClassification.from_pretrained(
    "model", num_labels=11, device_map="auto"
)
model = peft.prepare_model_for_kbit_training(model)
model = peft.get_peft_model(model, peft.LoraConfig(target_modules="all-linear", task_type="SEQ_CLS"))
examples = [{**tokenizer(row["prompt"]), "label": row["label"]} for row in rows]
arguments = transformers.TrainingArguments("out", per_device_train_batch_size=4, fp16=True)
transformers.Trainer(model, arguments, transformers.DataCollatorWithPadding(tokenizer), examples).train()
