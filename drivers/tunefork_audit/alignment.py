"""Notes what TRL's trainers for preferences and rewards are asked for, and the examples they get."""

from __future__ import annotations

import dataclasses
import functools
import inspect
import json
import math
import re
import sys
from collections.abc import Mapping
from typing import Any

from . import anatomy, batches, record
from .completions import Completions
from .trl_batches import completions_in, examples_in

TRAINERS = {f"{own}Trainer": own.lower() for own in ("DPO", "ORPO", "KTO", "Reward", "GRPO")}
SHAPES_THE_LOSS = re.compile(
    "loss|forward|logps|log_probs|score|reward|advantage|prepare_inputs|training_step"
)
SEVERAL_TURNS = ("tools", "rollout_func", "environment_factory", "environment_factories")

_unwritten: list[dict[str, Any]] = []  # of the step that is being taken


def write_unwritten(epoch: Any) -> None:
    """`epoch` is that of the loader which gave the step's batches, or None."""
    if _unwritten and epoch is not None:
        # The loader may be two batches ahead.
        recent = epoch.indices[: epoch.batches][-len(_unwritten) - 2 :]
        rows = (epoch.loader.dataset[index] for index in batches.flat(recent))
        record.write("data", completions=[completions_in(row) for row in rows if isinstance(row, Mapping)])
    for event in _unwritten:
        record.write(**json.loads(json.dumps(event), parse_constant=lambda _: None))
    _unwritten.clear()


def _config_of(arguments: Any) -> tuple[dict[str, Any], list[str]]:
    """The settings that TRL adds to Trainer's, and the names of those that are not at their defaults."""
    kind = next(own for own in type(arguments).__mro__ if own.__module__.startswith("trl."))
    usual = {own.name for own in dataclasses.fields(sys.modules["transformers"].TrainingArguments)}
    fields = [own for own in dataclasses.fields(kind) if own.name not in usual]
    settings = {own.name: getattr(arguments, own.name, None) for own in fields}
    changed = [own.name for own in fields if settings[own.name] != own.default]
    text = json.dumps(settings, default=lambda own: getattr(own, "value", None))
    return json.loads(text, parse_constant=lambda _: None), changed


def _overrides(trainer: Any, kind: Any) -> list[str]:
    """The methods that could change the loss, and are not TRL's own."""
    found = []
    for name in filter(SHAPES_THE_LOSS.search, dir(kind)):
        own, usual = inspect.getattr_static(trainer, name), inspect.getattr_static(kind, name)
        code = getattr(getattr(own, "__func__", own), "__code__", None)
        if code and (own is not usual or record.is_users(code)):
            found.append(f"{type(trainer).__name__}.{name}")
    return found


def _starts_as(reference: Any, policy: Any) -> bool:
    """Passes over tensors that are sharded by now. Every model of one config has the same tiny weights."""
    torch = sys.modules["torch"]
    policy = policy.get_base_model() if hasattr(policy, "get_base_model") else policy
    reference = next(
        own for own in reference.modules() if isinstance(own, sys.modules["transformers"].PreTrainedModel)
    )
    if reference is policy:
        return True
    mine, theirs = (
        {
            name.replace(".base_layer", "").replace(".original_module", ""): own
            for name, own in anatomy.named_parameters(model, None).items()
        }
        for model in (policy, reference)
    )

    def is_alike(name: str) -> bool:
        pair = (mine[name], theirs[name])
        is_whole = all(type(own) is torch.nn.Parameter and not own.is_meta for own in pair)
        return not is_whole or pair[0].shape != pair[1].shape or torch.equal(*(own.cpu() for own in pair))

    same_config = all(
        getattr(policy.config, key, 0) == getattr(reference.config, key, 0)
        for key in ("model_type", "vocab_size")
    )
    return same_config and all(name in mine and is_alike(name) for name in theirs)


class _Batches:
    """Keeps the examples of the step that is being taken, and none of an evaluation."""

    def __init__(self, trainer: Any, objective: str) -> None:
        self._trainer, self._objective = trainer, objective
        self._step, self._is_training = 0, False
        trainer.training_step = functools.partial(self._take, trainer.training_step)
        trainer.compute_loss = functools.partial(self._compute, trainer.compute_loss)

    def note(self, event: dict[str, Any]) -> None:
        if self._is_training:
            _unwritten.append(event)

    def _take(self, take: Any, *arguments: Any, **options: Any) -> Any:
        if self._step != self._trainer.state.global_step:
            _unwritten.clear()
        self._step, self._is_training = self._trainer.state.global_step, True
        loss = take(*arguments, **options)
        self._is_training = False
        return loss

    def _compute(self, compute: Any, model: Any, inputs: Any, *arguments: Any, **options: Any) -> Any:
        with record.own_work("read the trainer's batch"):
            self.note({"event": "examples", "examples": examples_in(self._objective, inputs)})
        return compute(model, inputs, *arguments, **options)


def watch(trainer: Any) -> None:
    """Call it as any Trainer begins to train."""
    kinds = [
        own for own in type(trainer).__mro__ if own.__module__.startswith("trl.") and own.__name__ in TRAINERS
    ]
    if not kinds or not any(own.__module__.startswith("trl.") for own in type(trainer.args).__mro__):
        return
    objective, reference = TRAINERS[kinds[0].__name__], getattr(trainer, "ref_model", None)
    settings, changed = _config_of(trainer.args)
    adapters = getattr(trainer.model, "peft_config", {}) if reference is None else {}
    record.facts["alignment"] = {
        "objective": objective,
        "settings": settings,
        "changed": changed,
        "held": {
            key: own
            for key in settings
            if type(own := getattr(trainer, key, None)) is float and math.isfinite(own)
        },
        "overrides": _overrides(trainer, kinds[0]),
        "has_other_reference": reference is not None and not _starts_as(reference, trainer.model),
        "reference_adapter": next(
            (own for own in (settings.get("ref_adapter_name"), "ref") if own in adapters), ""
        ),
        "takes_turns": any(getattr(trainer, own, None) for own in SEVERAL_TURNS),
    }
    examples = _Batches(trainer, objective)
    if objective == "grpo" and not record.facts["alignment"]["takes_turns"]:
        Completions(trainer, examples.note)
