"""No defects: two settings that these releases refuse by name, before any training."""

import peft
import tiny
import torch
import transformers

dora = peft.LoraConfig(target_modules=["embed_tokens"], use_dora=True)
error = tiny.error_of(lambda: peft.get_peft_model(tiny.model(), dora))
tiny.report(error.startswith("ValueError") and "does not support DoRA" in error, error)

network = tiny.model()
arguments = transformers.TrainingArguments(tiny.OUTPUT, use_cpu=True, report_to="none")
# As `deepspeed=` leaves it, which takes a launcher.
transformers.Trainer.create_accelerator_and_postprocess = lambda self: vars(self).update(
    is_deepspeed_enabled=True, is_fsdp_enabled=False
)
optimizer = torch.optim.SGD(network.parameters(), 0.1)
error = tiny.error_of(lambda: transformers.Trainer(network, arguments, optimizers=(optimizer, None)))
tiny.report(error.startswith("RuntimeError") and "`optimizers` is not allowed" in error, error)
