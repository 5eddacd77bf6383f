"""A Job as TrainingArguments. What a job does not mention keeps the stack's default."""

from __future__ import annotations

from typing import Any

import transformers

from . import devices, sharding
from .job import Job

OPTIMIZERS = {"sgd": "sgd", "adamw": "adamw_torch", "adamw_fused": "adamw_torch_fused"}
SWITCHES = {"bf16_autocast": "bf16", "fp16_autocast": "fp16", "tf32": "tf32"}


def loader_options(job: Job) -> dict[str, Any]:
    """Those of accelerate's DataLoaderConfiguration that are away from their defaults."""
    loader = job.loader
    dispatch = False if job.workaround == "no_dispatch" else loader.dispatch
    chosen = {
        "split_batches": (loader.split_batches, False),
        "even_batches": (loader.even_batches, True),
        "dispatch_batches": (dispatch, None),
    }
    return {name: value for name, (value, default) in chosen.items() if value != default}


def training_arguments(job: Job) -> Any:
    return transformers.TrainingArguments(**training_options(job))


def training_options(job: Job) -> dict[str, Any]:
    optimizer = job.optimizer
    options: dict[str, Any] = {
        "output_dir": job.paths.output,
        "seed": job.seed,
        "use_cpu": devices.uses_cpu_flag(job),
        "per_device_train_batch_size": job.batch,
        "per_device_eval_batch_size": job.batch,
        "gradient_accumulation_steps": job.accumulation,
        "num_train_epochs": job.epochs,
        "max_steps": job.max_steps or -1,
        "dataloader_drop_last": job.loader.drop_last,
        "label_smoothing_factor": job.label_smoothing,
        "optim": OPTIMIZERS[optimizer.algorithm],
        "learning_rate": optimizer.rate,
        "weight_decay": optimizer.weight_decay,
        "adam_beta1": optimizer.beta1,
        "adam_beta2": optimizer.beta2,
        "adam_epsilon": optimizer.epsilon,
        "max_grad_norm": optimizer.clip,
        "lr_scheduler_type": optimizer.schedule,
        "warmup_steps": optimizer.warmup,
        "logging_steps": 1,
        "save_strategy": "no",
        "report_to": "none",
        "disable_tqdm": True,
    }
    if optimizer.schedule == "constant" and optimizer.warmup:
        options["lr_scheduler_type"] = "constant_with_warmup"
    if job.precision in SWITCHES:
        options[SWITCHES[job.precision]] = True
    if job.autocast_too:
        options["bf16"] = True
    if job.checkpointing != "off":
        options["gradient_checkpointing"] = True
    if job.checkpointing in ("reentrant", "non_reentrant"):
        options["gradient_checkpointing_kwargs"] = {"use_reentrant": job.checkpointing == "reentrant"}
    average_tokens = job.workaround == "average_tokens" or job.average_tokens
    if average_tokens is not None:
        options["average_tokens_across_devices"] = average_tokens
    if loader := loader_options(job):
        options["accelerator_config"] = loader
    return {**options, **sharding.options(job)}
