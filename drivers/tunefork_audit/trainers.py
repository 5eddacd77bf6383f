"""Notes what Trainer is asked for, and switches off what would reach out or cannot be followed."""

from __future__ import annotations

from typing import Any

from . import alignment, gpus, liger, record
from .patching import after_import, around

# Each argument's name, its value in an audit, and what that leaves out.
SWITCHED_OFF = (
    ("push_to_hub", False, "uploads and trackers", "nothing was sent"),
    ("neftune_noise_alpha", None, "NEFTune's noise", "it was switched off"),
    ("use_liger_loss", False, "Liger's loss", "TRL's own ran"),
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
        if getattr(arguments, "use_liger_kernel", False) and not liger.can_run():
            liger.switch_off(arguments, "it is not installed, or there is no GPU, real or virtual")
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
        if getattr(given, "use_liger_kernel", False):
            liger.decide(given, options.get("train_dataset", arguments[3] if len(arguments) > 3 else None))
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
