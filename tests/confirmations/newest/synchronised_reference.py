"""On two ranks. Under FSDP2, sync_ref_model adds sharded weights to those that the reference keeps whole."""

import datasets
import tiny
import trl

tiny.allow_fsdp_on_cpus()
rows = [{"prompt": f"w{5 + own}", "chosen": f" w{20 + own}", "rejected": " w40"} for own in range(4)]
arguments = trl.DPOConfig(
    tiny.OUTPUT,
    per_device_train_batch_size=2,
    max_steps=1,
    bf16=False,
    gradient_checkpointing=False,
    save_strategy="no",
    fsdp=True,
    fsdp_config={"version": 2},
    sync_ref_model=True,
    ref_model_sync_steps=1,
)
trainer = trl.DPOTrainer(
    tiny.model(),
    tiny.model(),
    args=arguments,
    train_dataset=datasets.Dataset.from_list(rows),
    processing_class=tiny.tokenizer(),
)
error = tiny.error_of(trainer.train)
tiny.report("mixed torch.Tensor and DTensor" in error, error or "it trains")
