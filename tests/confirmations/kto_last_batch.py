"""On two ranks. KTO gathers one KL estimate a rank as if it were one a row."""

import datasets
import tiny
import trl

rows = [{"prompt": f"w{5 + own}", "completion": f" w{20 + own}", "label": own % 2 == 0} for own in range(5)]
arguments = trl.KTOConfig(
    tiny.OUTPUT,
    per_device_train_batch_size=2,
    num_train_epochs=1,
    use_cpu=True,
    bf16=False,
    save_strategy="no",
)
trainer = trl.KTOTrainer(
    tiny.model(),
    tiny.model(),
    args=arguments,
    train_dataset=datasets.Dataset.from_list(rows),
    processing_class=tiny.tokenizer(),
)
gather, heard = trainer.accelerator.gather_for_metrics, {}


def counted(value):
    gathered = gather(value)
    if value.dim() == 0:
        heard.setdefault(trainer.state.global_step, len(gathered))
    return gathered


trainer.accelerator.gather_for_metrics = counted
trainer.train()
tiny.report(heard == {0: 2, 1: 1}, f"ranks in KTO's estimate of the KL divergence, by step: {heard}")
