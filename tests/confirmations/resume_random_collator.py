import tiny
import torch


def draws(checkpoint):
    seen = []
    trainer = tiny.trainer(
        tiny.model(), tiny.rows(*[8] * 8), max_steps=4, save_strategy="steps", save_steps=2
    )
    trainer.model.register_forward_pre_hook(lambda *_: seen.append(torch.rand(1).item()))
    trainer.data_collator = lambda batch: (torch.rand(collator_draws), tiny.collate(batch))[1]
    trainer.train(resume_from_checkpoint=checkpoint)
    return seen[-2:]


collator_draws = 0
assert draws(None) == draws(f"{tiny.OUTPUT}/checkpoint-2"), (
    "the control, whose collator draws nothing, resumes exactly"
)
collator_draws = 1
whole, resumed = draws(None), draws(f"{tiny.OUTPUT}/checkpoint-2")
tiny.report(
    whole != resumed, f"with a collator that draws, the model's draws are {whole} and, resumed, {resumed}"
)
