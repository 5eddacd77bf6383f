"""Tells the observer where a loop is, and has Trainer save and evaluate at the job's steps."""

from __future__ import annotations

from typing import Any

import transformers

from .observer import Observer


def _parts_of(loader: Any) -> set[str]:
    """The classes of a loader, and of the loaders and samplers that it wraps."""
    inner = (vars(loader).get(name) for name in ("base_dataloader", "batch_sampler", "sampler"))
    return {type(loader).__name__}.union(*(_parts_of(own) for own in inner if hasattr(own, "__dict__")))


class Watcher(transformers.TrainerCallback):
    def __init__(self, trainer: Any, observer: Observer) -> None:
        self.trainer, self.observer, self.job = trainer, observer, observer.job

    def on_train_begin(
        self, _: Any = None, state: Any = None, *__: Any, train_dataloader: Any = None, **___: Any
    ) -> None:
        loader = train_dataloader
        if loader is None:  # a plain loop has its own, and transformers 4.49 keeps it in the state
            loader = self.trainer.loader if state is None else state.train_dataloader
        self.observer.trace.write("loader", parts=sorted(_parts_of(loader)))
        self.observer.engaged(self.trainer.model_wrapped, self.trainer.accelerator.num_processes)
        self.observer.training_begins(self.trainer.accelerator.scaler)

    def step_ends(self) -> None:
        self.observer.step_ends(bool(self.trainer.accelerator.optimizer_step_was_skipped))

    def plain_step_ends(self) -> None:
        self.step_ends()
        step, trace = self.trainer.steps, self.observer.trace
        if self.job.evaluation_step and step in (self.job.evaluation_step, self.job.total_steps):
            self.observer.evaluating = True
            trace.phase("evaluating")
            trace.write("evaluated", loss=self.trainer.evaluate())
            self.observer.evaluating = False
            trace.phase("training")

    def on_step_end(self, _: Any, state: Any, control: Any, **__: Any) -> None:
        self.step_ends()
        control.should_save = state.global_step == self.job.save_step
        if self.job.evaluation_step and state.global_step in (self.job.evaluation_step, state.max_steps):
            control.should_evaluate = self.observer.evaluating = True
            self.observer.trace.phase("evaluating")
        elif control.should_save:
            self.observer.trace.phase("saving")

    def on_evaluate(self, _: Any, state: Any, control: Any, metrics: dict[str, Any], **__: Any) -> None:
        self.observer.evaluating = False
        self.observer.trace.write("evaluated", loss=float(metrics["eval_loss"]))
        self.observer.trace.phase("saving" if control.should_save else "training")

    def on_save(self, *_: Any, **__: Any) -> None:
        self.observer.trace.phase("training")

    def on_log(self, *_: Any, logs: dict[str, Any], **__: Any) -> None:
        logged = {key: float(logs[key]) for key in ("loss", "grad_norm") if logs.get(key) is not None}
        self.observer.trace.write("log", None, **logged)
