"""These models are saved under other names than they have in memory."""

import tiny
import torch


def final_weights(kind, checkpoint):
    trainer = tiny.trainer(
        tiny.model(kind),
        tiny.rows(*[8] * 4),
        max_steps=2,
        save_strategy="steps",
        save_steps=1,
        learning_rate=0.1,
    )
    trainer.train(resume_from_checkpoint=checkpoint)
    return dict(trainer.model.named_parameters())


def weights_that_differ(kind):
    whole = final_weights(kind, None)
    resumed = final_weights(kind, f"{tiny.OUTPUT}/checkpoint-1")
    return [name for name in whole if not torch.equal(whole[name], resumed[name])]


assert not weights_that_differ("llama"), "the control resumes exactly"
for kind in ("mixtral", "gpt_neox"):
    names = weights_that_differ(kind)
    tiny.report(names, f"{len(names)} of {kind}'s tensors end differently after resuming")
