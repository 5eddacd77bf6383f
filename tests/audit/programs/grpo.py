import datasets
import transformers
import trl
from rows import rows, tokenizer


def is_right(completions, answer, **_):
    return [float(own == due) for own, due in zip(completions, answer)]


model = transformers.AutoModelForCausalLM.from_pretrained("model")
arguments = trl.GRPOConfig(
    "out", per_device_train_batch_size=4, gradient_accumulation_steps=2, num_generations=4
)
trainer = trl.GRPOTrainer(
    model, [is_right], arguments, datasets.Dataset.from_list(rows), processing_class=tokenizer
)
trainer.train()
