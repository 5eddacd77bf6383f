"""A hand-written map of 32 layers that revisits its 7 GPUs, and that names the last norm by its parameter."""

import peft
import transformers
from rows import collator, examples

order = [0, 2, 1, 4, 3, 6, 5, 1]
device_map = {f"model.layers.{layer}": order[layer // 4] for layer in range(32)}
device_map.update({"model.embed_tokens": 0, "model.norm.weight": 6, "lm_head": 0})
model = transformers.AutoModelForCausalLM.from_pretrained("model", device_map=device_map)
model = peft.get_peft_model(model, peft.LoraConfig(task_type="CAUSAL_LM"))
transformers.Trainer(
    model, transformers.TrainingArguments("out", per_device_train_batch_size=2), collator, examples
).train()
