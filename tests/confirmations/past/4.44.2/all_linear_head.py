"""`all-linear` is documented to leave out the output layer, and puts LoRA on a classifier's."""

import peft
import tiny

config = peft.LoraConfig(target_modules="all-linear", task_type="SEQ_CLS")
network = peft.get_peft_model(tiny.classifier(), config)
on_head = [name for name, own in network.named_parameters() if own.requires_grad and "score" in name]
tiny.report(any("lora_A" in name for name in on_head), f"these tensors of the head train: {on_head}")
