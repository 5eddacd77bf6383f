"""Tells steps.py when gradients are clipped and when an optimizer steps, in torch, FSDP and DeepSpeed."""

from __future__ import annotations

import inspect
from collections.abc import Sequence
from typing import Any

from . import optimizers, record, steps, whole_tensors
from .patching import after_import, around


class _Call:
    depth = 0  # of optimizers, and of ways to clip, that call others
    rates: Sequence[tuple[dict[str, Any], Any]] = ()  # to put back


@after_import("torch")
def _patch_torch(torch: Any) -> None:
    from torch.optim.optimizer import register_optimizer_step_post_hook, register_optimizer_step_pre_hook

    def begin(optimizer: Any) -> None:
        if not steps.has_engine():
            steps.update_begins(optimizer)
        _Call.rates = optimizers.raise_rates(optimizer) if steps.has_passes() else []

    def before(optimizer: Any, arguments: tuple[Any, ...], options: dict[str, Any]) -> Any:
        _Call.depth += 1
        closure = options.get("closure", arguments[1] if len(arguments) > 1 else None)
        if _Call.depth > 1:
            return None
        if closure is None:
            return begin(optimizer)

        def run_closure() -> Any:  # Lightning's forward and backward passes are in it
            _Call.depth -= 1
            loss = closure()
            _Call.depth += 1
            begin(optimizer)
            return loss

        return arguments[:1], {**options, "closure": run_closure}

    def after(*_: Any) -> None:
        _Call.depth -= 1
        if _Call.depth:
            return
        for group, rate in _Call.rates:
            optimizers.set_rate(group, rate)
        if not steps.has_engine():
            steps.update_ends()

    register_optimizer_step_pre_hook(before)
    register_optimizer_step_post_hook(after)

    for owner in (torch.nn.utils, torch.nn.utils.clip_grad):
        around(owner, "clip_grad_norm_", "clip_grads_with_norm_", "clip_grad_value_")(_clip_parameters)


def _clip_parameters(clip: Any, parameters: Any, *arguments: Any, **options: Any) -> Any:
    parameters = [parameters] if hasattr(parameters, "grad") else list(parameters)
    limit = float(arguments[0] if arguments else options.get("max_norm", options.get("clip_value", 0)))
    given = inspect.signature(clip).bind(parameters, *arguments, **options).arguments
    by_norm = float(given.get("norm_type", 2)) == 2
    kind = "value" if "value" in clip.__name__ else "norm" if by_norm else "other"
    if not _Call.depth:
        steps.clip_begins(kind, limit, parameters, given.get("total_norm"))
    return clip(parameters, *arguments, **options)


@after_import("torch.distributed.fsdp")
def _patch_fsdp(fsdp: Any) -> None:
    @around(fsdp.FullyShardedDataParallel, "__init__")
    def remember(start: Any, unit: Any, *arguments: Any, **options: Any) -> None:
        start(unit, *arguments, **options)
        whole_tensors.fsdp_units.append(unit)

    @around(fsdp.FullyShardedDataParallel, "clip_grad_norm_")
    def clip(really: Any, unit: Any, max_norm: float, norm_type: float = 2.0) -> Any:
        steps.clip_begins("norm" if norm_type == 2 else "other", float(max_norm), None)
        _Call.depth += 1
        norm = really(unit, max_norm, norm_type)
        _Call.depth -= 1
        return norm


@after_import("deepspeed.runtime.engine")
def _patch_deepspeed(module: Any) -> None:
    @around(module.DeepSpeedEngine, "step")
    def step(take: Any, engine: Any, *arguments: Any, **options: Any) -> Any:
        """ZeRO calls its optimizer on flat shards, once the whole gradients are gone."""
        steps.note_engine(engine)
        if not engine.is_gradient_accumulation_boundary():
            return take(engine, *arguments, **options)
        record.facts["clips_in_step"] = float(engine.gradient_clipping())
        steps.update_begins(engine.basic_optimizer)
        result = take(engine, *arguments, **options)
        steps.update_ends()
        return result
