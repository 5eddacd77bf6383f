"""Watches a model and its optimizer through hooks, and writes what happens to the Trace."""

from __future__ import annotations

import json
import re
from pathlib import Path
from typing import Any

import torch
from torch.optim.optimizer import register_optimizer_step_post_hook, register_optimizer_step_pre_hook

from .dropout_masks import DropoutMasks
from .effects import Effects, uncompiled
from .job import WITH_IMAGES, Job
from .modules import watch_modules
from .rows import documents, unpadded
from .tensors import Tensors, is_deepspeed, local_part, part_held
from .trace import Array, Trace, array, dtype_name
from .user_code import whole_rows

BATCHES = "batches.jsonl"  # in a job's output folder
WRAPPER_NAMES = {"DistributedDataParallel": "ddp", "DataParallel": "dp", "FullyShardedDataParallel": "fsdp1"}


def _is_fsdp_unit(module: Any) -> bool:
    return any(kind.__name__ in ("FSDPModule", "FullyShardedDataParallel") for kind in type(module).__mro__)


def _planned_weights(model: Any, names: list[str]) -> list[str]:
    """Those that the class of the model's config says to split for tensor parallelism."""
    config = getattr(model.config, "text_config", None) or model.config
    plan = getattr(type(config), "base_model_tp_plan", None) or {}
    keys = [
        re.escape(key).replace(r"\*", r"\d+")
        for key, style in plan.items()
        if style in ("colwise", "rowwise")
    ]
    # The towers for images and sound have layers of the same names.
    in_the_decoder = re.compile(rf"(\w+|.*language_model)\.({'|'.join(keys)})\.weight")
    return list(filter(in_the_decoder.fullmatch, names))


def _note_batch(job: Job, rows: list[list[int]]) -> None:
    """For the stack's own model, which may be asked to run the same rows in the same order."""
    if job.shape.architecture == "other" and job.batch > 1:
        Path(job.paths.output).mkdir(parents=True, exist_ok=True)
        with Path(job.paths.output, BATCHES).open("a") as file:
            file.write(f"{json.dumps(rows)}\n")


class Observer:
    def __init__(self, job: Job, model: Any, trace: Trace) -> None:
        self.job, self.trace = job, trace
        self.tensors = Tensors(job, model)
        self.evaluating = False  # between the steps of training
        self._each_step = job.watch != "final_weights"
        self._in_step = self._in_pass = self._overflowed = False
        self._stepping: list[Any] = []  # optimizers, of which one may call others
        self._optimized: list[tuple[float, list[torch.Tensor]]] = []
        pretrained = model.get_base_model() if hasattr(model, "get_base_model") else model
        # For Liger's losses, TRL calls the layers and never the whole model.
        called = pretrained.base_model if job.kernels.liger == "preference_loss" else model
        called.register_forward_pre_hook(uncompiled(job, self._on_batch), with_kwargs=True)
        if job.watch == "logits":
            model.register_forward_hook(
                lambda _, __, out: trace.write("logits", {"logits": array(out["logits"])})
            )
        if job.watch == "modules":
            watch_modules(model, self.tensors.plain_name, self._write_pass)
        if job.dropout or job.adapter.dropout:
            DropoutMasks(model, self.tensors.plain_name, self._write_pass)
        self._effects = Effects(job, model, self._write_pass)
        called.register_forward_hook(uncompiled(job, lambda *_: setattr(self, "_in_pass", False)))
        if job.alignment.objective == "grpo":
            self._watch_generation(pretrained)

    def engaged(self, wrapped: Any, processes: int) -> None:
        """Call with the model as the loop will call it, and the number of processes that the loop counts."""
        self.tensors.wrapped = wrapped = getattr(wrapped, "_orig_mod", wrapped)  # within torch.compile's
        model = self.tensors.model
        names = [name for name, _ in self.tensors.named()]
        units = [name for name, module in model.named_modules() if _is_fsdp_unit(module)]
        wrapper = WRAPPER_NAMES.get(type(wrapped).__name__, "fsdp2" if units else "none")
        self.trace.write(
            "strategy",
            wrapper=f"zero{int(wrapped.zero_optimization_stage())}" if is_deepspeed(wrapped) else wrapper,
            processes=processes,
            held=sum(local_part(parameter).numel() for parameter in wrapped.parameters()),
            parts={name: part_held(p) for name, p in self.tensors.named() if hasattr(p, "placements")},
            planned=_planned_weights(model, names) if self.job.layout.division.tensors > 1 else [],
            units=sum(any(part.isdigit() for part in name.split(".")) for name in units),
            devices={
                name: -1 if p.device.index is None else p.device.index for name, p in self.tensors.named()
            },
        )

    def training_begins(self, scaler: Any) -> None:
        """`scaler` is accelerate's, or None."""
        weights = self.tensors.weights(frozen_too=True) if self._each_step else {}
        self.trace.write("initial", weights, trainable=sorted(self.tensors.trainable))
        self.trace.phase("training")
        register_optimizer_step_pre_hook(self._on_optimizer_step)
        register_optimizer_step_post_hook(self._optimizer_ends)
        if is_deepspeed(self.tensors.wrapped):
            self._watch_engine(self.tensors.wrapped)
            self._effects.watch_backward_passes()
        elif scaler:
            self._effects.watch_scaler(scaler)

    def _optimizer_ends(self, optimizer: Any, *_: Any) -> None:
        self._stepping.pop()
        if self._in_step and not self._overflowed and not self._stepping:
            self._effects.optimizer_ends(optimizer)

    def step_ends(self, overflowed: bool) -> None:
        self._in_step = False
        self._effects.step_ends()
        if overflowed or self._overflowed:
            self.trace.write("overflow")
        self.trace.write("step", self.tensors.weights() if self._each_step else {})

    def training_ends(self) -> None:
        if self.job.evaluation_step:
            self.tensors.reshard()
        self.trace.write("final", self.tensors.weights(frozen_too=True))

    def _write_pass(self, event: str, arrays: dict[str, Array] | None = None, **fields: Any) -> None:
        if not self.evaluating and not self._is_aside():
            self.trace.write(event, arrays, **fields)

    def _is_aside(self) -> bool:
        """Whether TRL runs the model as a reference or to generate. Checkpointing also builds no graph."""
        return self.job.alignment.objective != "none" and not (self._in_pass or torch.is_grad_enabled())

    def _watch_generation(self, model: Any) -> None:
        generate = model.generate

        def watched(input_ids: Any, **options: Any) -> Any:
            whole = generate(input_ids, **options)
            prompts = [row.tokens for row in unpadded(input_ids, options.get("attention_mask"))]
            self.trace.write(
                "generated", prompts=prompts, continuations=whole[:, input_ids.shape[1] :].tolist()
            )
            return whole

        model.generate = watched

    def _on_batch(self, _: Any, positional: tuple[Any, ...], inputs: dict[str, Any]) -> None:
        own_width = (positional[0] if positional else inputs["input_ids"]).shape[1]
        context, ulysses = self.job.layout.division.context, self.job.layout.strategy != "fsdp2"
        if context > 1 and ("position_ids" in inputs or (ulysses and torch.is_grad_enabled())):
            inputs = whole_rows(inputs, context, in_order=ulysses)
        tokens = positional[0] if positional else inputs["input_ids"]
        fed = unpadded(tokens, inputs.get("attention_mask"))
        if self._is_aside():
            self.trace.write("ungraded", rows=[row.tokens for row in fed])
            return
        self._in_step, self._in_pass = not self.evaluating, True
        if self.job.joining != "none" and "position_ids" in inputs:
            fed = documents(fed, inputs["position_ids"].tolist())
        rows = [row.tokens for row in fed]
        if self.job.head in WITH_IMAGES:  # whose tokens have ids above the text's
            rows = [[token for token in row if token < self.job.shape.vocabulary] for row in rows]
        _note_batch(self.job, rows)
        replica = tokens.device.index if self.job.layout.strategy == "data_parallel" else 0
        labels = inputs.get("labels")
        self._write_pass(
            "batch",
            rows=rows,
            offsets=[[row.line, row.column] for row in fed],
            width=tokens.shape[1],
            own_width=own_width,
            replica=replica or 0,
            label_dtype="" if labels is None else dtype_name(labels.dtype),
            largest_label=0 if labels is None else max(labels.flatten().tolist(), default=0),
        )

    def _on_optimizer_step(self, optimizer: Any, *_: Any) -> None:
        self._stepping.append(optimizer)
        # To save an optimizer that has no state, torch steps it at a rate of 0.
        if not self._in_step or len(self._stepping) > 1:
            return
        # GradScaler leaves it to a fused optimizer to take the loss scale out, and to skip a step.
        self._overflowed = bool(getattr(optimizer, "found_inf", False))
        if self._overflowed:
            return
        groups = optimizer.param_groups
        self._optimized += [
            (float(group["lr"]), list(group["params"])) for group in groups if group["params"]
        ]
        if not is_deepspeed(self.tensors.wrapped):
            self._write_gradients(getattr(optimizer, "grad_scale", None))
            self._write_update()
        self._effects.optimizer_begins()

    def _watch_engine(self, engine: Any) -> None:
        """ZeRO calls its optimizer once for each group, and by then the whole gradients are gone."""
        step = engine.step

        def watched_step(*arguments: Any, **options: Any) -> Any:
            if engine.is_gradient_accumulation_boundary():
                self._write_gradients()
            result = step(*arguments, **options)
            self._write_update()
            return result

        engine.step = watched_step

    def _write_gradients(self, loss_scale: Any = None) -> None:
        if self._each_step:
            self.trace.write("gradients", self.tensors.gradients(loss_scale))

    def _write_update(self) -> None:
        if not self._optimized:
            return
        parts = [local_part(parameter) for _, group in self._optimized for parameter in group]
        on_host = all(part.device.type == "cpu" for part in parts)
        self.trace.write(
            "update", rate=self._optimized[0][0], optimized=sum(p.numel() for p in parts), on_host=on_host
        )
        self._optimized = []
