"""The tasks that run a loop: Trainer, TRL's SFTTrainer, or a plain one over Accelerator."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import torch

from . import plugin
from .calls import Calls
from .job import Job
from .model import load_model, seeded, write_logits
from .observer import Observer
from .trace import Trace, array
from .watcher import Watcher


def _build(job: Job, calls: Calls, trace: Trace) -> tuple[Any, Observer]:
    calls.make("setup")
    load_model(calls)
    if job.driver == "trl":  # which adds the adapter, and makes its own labels and batches
        trace.phase("preparing")
        calls.make("trainer")
        return calls["trainer"], Observer(job, seeded(job, calls["trainer.model"]), trace)
    calls.make("adapter")
    observer = Observer(job, seeded(job, calls["model"]), trace)
    trace.phase("preparing")
    calls.names.update(plugin.replacements(job))
    calls.make("trainer")
    return calls["trainer"], observer


def train(job: Job, calls: Calls, trace: Trace) -> None:
    trainer, observer = _build(job, calls, trace)
    watcher = Watcher(trainer, observer)
    if job.driver == "accelerate":
        trainer.on_train_begin, trainer.on_step_end = watcher.on_train_begin, watcher.plain_step_ends
    else:
        trainer.add_callback(watcher)
    calls.make("run")
    if job.save_step:
        trainer.accelerator.wait_for_everyone()
        files = Path(job.paths.output).glob(f"checkpoint-{job.save_step}/**/*")
        trace.write("checkpoint", bytes=sum(file.stat().st_size for file in files if file.is_file()))
    if calls.has("save"):
        if job.watch != "final_weights":
            observer.training_ends()  # also now, since saving may crash
        trace.phase("saving")
        calls.make("save")
        if job.shape.architecture == "other":  # no reference can say what the saved model should give
            observer.evaluating = True
            write_logits(job, calls, trainer.model, trace)
    observer.training_ends()


def evaluate(job: Job, calls: Calls, trace: Trace) -> None:
    def record(predictions: Any) -> dict[str, float]:
        logits = predictions[0] if isinstance(predictions, tuple) else predictions
        trace.write("outputs", {"logits": array(torch.as_tensor(logits))})
        return {}

    trainer, observer = _build(job, calls, trace)
    plain = job.driver == "accelerate"
    observer.engaged(trainer.model_wrapped if plain else trainer.model, trainer.accelerator.num_processes)
    trace.phase("evaluating")
    if plain or job.task == "predict":
        calls.make("run")
        record(calls["result" if plain else "result.predictions"])
    else:
        trainer.compute_metrics = lambda scored: record(scored.predictions)
        calls.make("run")
        trace.write("outputs", loss=float(calls["result"]["eval_loss"]))
