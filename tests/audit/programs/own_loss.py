import torch
import transformers
from rows import collator, examples


class MyTrainer(transformers.Trainer):
    def compute_loss(self, model, inputs, return_outputs=False, num_items_in_batch=None):
        labels = inputs.pop("labels")[:, 1:].flatten()
        logits = model(**inputs).logits[:, :-1].flatten(0, 1)
        losses = torch.nn.functional.cross_entropy(logits, labels, reduction="none")[labels != -100]
        return losses.sum() / num_items_in_batch


model = transformers.AutoModelForCausalLM.from_pretrained("model")
arguments = transformers.TrainingArguments(
    "out", per_device_train_batch_size=2, gradient_accumulation_steps=4
)
MyTrainer(model, arguments, collator, examples).train()
