"""On two ranks."""

import peft
import tiny
import torch

CONFIG = {"version": 1, "state_dict_type": "SHARDED_STATE_DICT"}


def final_shard(build, checkpoint, **settings):
    trainer = tiny.fsdp_trainer(
        build(), tiny.rows(*[8] * 12), CONFIG, max_steps=3, save_strategy="steps", save_steps=1, **settings
    )
    trainer.train(resume_from_checkpoint=checkpoint)
    return torch.cat([parameter.detach().flatten() for parameter in trainer.model.parameters()])


def drift(build, **settings):
    whole = final_shard(build, None, **settings)
    return (final_shard(build, f"{tiny.OUTPUT}/checkpoint-1", **settings) - whole).abs().max().item()


def lora():
    return peft.get_peft_model(tiny.model(), peft.LoraConfig(task_type="CAUSAL_LM"))


assert drift(tiny.model) == 0, "the control, which has no optimizer state, resumes exactly"
moved = drift(tiny.model, optim="adamw_torch", learning_rate=0.01)
tiny.report(moved > 0, f"with AdamW the resumed weights end up to {moved:.2g} from the uninterrupted ones")
moved = drift(lora)
tiny.report(
    moved > 0, f"with LoRA and SGD the resumed weights end up to {moved:.2g} from the uninterrupted ones"
)
