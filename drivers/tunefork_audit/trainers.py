"""Notes what Trainer is asked for, and switches off what would reach out or cannot be followed."""

from __future__ import annotations

from typing import Any

from . import alignment, gpus, record
from .patching import after_import, around

# Each argument's name, its value in an audit, and what that leaves out.
SWITCHED_OFF = (
    ("push_to_hub", False, "uploads and trackers", "nothing was sent"),
    ("neftune_noise_alpha", None, "NEFTune's noise", "it was switched off"),
    ("use_liger_kernel", False, "Liger's kernels", "the model's own layers ran"),
    ("use_liger_loss", False, "Liger's kernels", "the model's own layers ran"),
    ("use_vllm", False, "vLLM", "the model's own generate was called"),
    ("use_transformers_paged", False, "continuous batching", "the model's own generate was called"),
    (
        "use_transformers_continuous_batching",
        False,
        "continuous batching",
        "the model's own generate was called",
    ),
    ("torch_compile", False, "torch.compile", "the model ran uncompiled"),
    ("tf32", None, "TF32", "it ran in fp32"),
)


@after_import("transformers.training_args")
def _patch_arguments(module: Any) -> None:
    @around(module.TrainingArguments, "__post_init__")
    def adjust(check: Any, arguments: Any) -> None:
        for name, value, what, how in SWITCHED_OFF:
            if getattr(arguments, name, None):
                record.changed(what, how)
                setattr(arguments, name, value)
        if arguments.report_to not in (None, "none", [], ["none"]):
            record.changed("uploads and trackers", "nothing was sent")
        arguments.report_to = "none"
        if gpus.has_none():
            if arguments.bf16 or arguments.fp16:
                record.changed("autocast", "it ran in fp32")
            arguments.use_cpu, arguments.bf16, arguments.fp16 = True, False, False
        record.note_caller("arguments")
        check(arguments)


@after_import("transformers.trainer")
def _patch_trainer(module: Any) -> None:
    @around(module.Trainer, "__init__")
    def regroup(start: Any, trainer: Any, *arguments: Any, **options: Any) -> None:
        given = options.get("args", arguments[1] if len(arguments) > 1 else None)
        if given is not None and (sizes := record.settings["regrouping"].get("trainer")):
            given.per_device_train_batch_size, given.gradient_accumulation_steps = sizes
        record.note_caller("trainer")
        start(trainer, *arguments, **options)

    @around(module.Trainer, "train")
    def from_the_start(
        train: Any, trainer: Any, resume_from_checkpoint: Any = None, *rest: Any, **options: Any
    ) -> Any:
        arguments = trainer.args
        if resume_from_checkpoint:
            record.changed("resuming", "training began at step 1")
        record.facts["trainer"] = {
            "class": type(trainer).__name__,
            "batch": arguments.per_device_train_batch_size,
        }
        if arguments.deepspeed or arguments.fsdp:
            record.facts["asks_for"] = "deepspeed" if arguments.deepspeed else "fsdp"
        record.facts["loads_best"] = arguments.load_best_model_at_end
        for own in (trainer.training_step, trainer.compute_loss, getattr(trainer, "compute_loss_func", None)):
            record.note_code("loss", own)
        record.note_code("collator", trainer.data_collator)
        with record.own_work("read the trainer's settings"):
            alignment.watch(trainer)
        return train(trainer, None, *rest, **options)


@after_import("accelerate.accelerator")
def _patch_accelerator(module: Any) -> None:
    @around(module.Accelerator, "prepare")
    def only_data_parallel(prepare: Any, accelerator: Any, *arguments: Any, **options: Any) -> Any:
        config = getattr(accelerator, "parallelism_config", None)
        if any(getattr(config, f"{kind}_size", 1) > 1 for kind in ("tp", "cp", "sp")):
            record.give_up("audit does not follow tensor, context or sequence parallelism")
        return prepare(accelerator, *arguments, **options)
