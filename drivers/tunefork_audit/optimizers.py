"""Describes an optimizer and its schedule, and keeps the learning rate where an update shows."""

from __future__ import annotations

import inspect
import itertools
import sys
from typing import Any

from . import record
from .patching import after_import, around
from .whole_tensors import WholeTensors

# A warm-up starts at 0, and an update of 2e-5 drowns in the rounding of its weight.
LEAST_RATE = 1e-3
SETTINGS = ("betas", "eps", "weight_decay", "momentum", "dampening", "nesterov", "amsgrad", "maximize")

_numbers = itertools.count()
_schedules: list[Any] = []


@after_import("torch")
def _patch_torch(torch: Any) -> None:
    @around(torch.optim.Optimizer, "add_param_group")
    def remember_group(add: Any, optimizer: Any, group: Any) -> None:
        add(optimizer, group)
        vars(optimizer).setdefault("_tunefork_number", next(_numbers))
        vars(optimizer).setdefault("_tunefork_groups", {})[id(optimizer.param_groups[-1])] = list(
            group["params"]
        )
        record.note_caller("optimizer")

    @around(torch.optim.lr_scheduler.LRScheduler, "_initial_step")
    def remember_schedule(start: Any, schedule: Any) -> None:
        record.note_caller("schedule")
        _schedules[:] = [schedule]
        start(schedule)


def parameters_of(optimizer: Any, group: dict[str, Any], under_deepspeed: bool) -> list[Any]:
    """ZeRO replaces the parameters that a group was built with by flat shards."""
    as_built = vars(optimizer).get("_tunefork_groups", {}) if under_deepspeed else {}
    return list(as_built.get(id(group), group["params"]))


def raise_rates(optimizer: Any) -> list[tuple[dict[str, Any], Any]]:
    """Returns each group that it changes, with the rate to put back."""
    low = [
        (own, float(own["lr"]))
        for own in optimizer.param_groups
        if own.get("lr") is not None and own["lr"] < LEAST_RATE
    ]
    for group, _ in low:
        set_rate(group, LEAST_RATE)
    return low


def set_rate(group: dict[str, Any], rate: float) -> None:
    """torchao insists on the tensor that it keeps the rate in."""
    group["lr"] = group["lr"].fill_(rate) if hasattr(group["lr"], "fill_") else rate


def _is_usual_muon(group: dict[str, Any]) -> bool:
    usual = {"momentum": 0.95, "nesterov": True, "ns_steps": 5, "ns_coefficients": (3.4445, -4.7750, 2.0315)}
    return all(group[key] == own for key, own in usual.items())


def _in_8_bits(optimizer: Any, parameters: list[Any]) -> list[Any]:
    def is_rounded(kept: Any) -> bool:
        codes = getattr(getattr(kept, "_local_tensor", kept), "codes", kept)  # torchao wraps them
        return bool(getattr(codes, "dtype", None) == sys.modules["torch"].uint8)

    return [own for own in parameters if any(map(is_rounded, optimizer.state.get(own, {}).values()))]


def _algorithm(optimizer: Any, group: dict[str, Any]) -> str:
    """Empty for one that the reference lacks."""
    optim = sys.modules["torch"].optim
    if isinstance(optimizer, (optim.Adam, optim.AdamW)) or hasattr(optimizer, "stands_in"):
        return "adamw" if group.get("decoupled_weight_decay", isinstance(optimizer, optim.AdamW)) else "adam"
    classes = {f"{own.__module__.partition('.')[0]}.{own.__name__}" for own in type(optimizer).__mro__}
    if "bitsandbytes.Optimizer2State" in classes:  # whose Adam also decays as AdamW does
        return "adamw" if optimizer.optimizer_name == "adam" and not optimizer.args.max_unorm else ""
    if "torchao.AdamW8bit" in classes:
        return "adamw"
    if "torch.Muon" in classes and _is_usual_muon(group):
        return {None: "muon", "original": "muon", "match_rms_adamw": "muon_as_large_as_adamw"}.get(
            group["adjust_lr_fn"], ""
        )
    if isinstance(optimizer, optim.SGD):
        return "sgd"
    is_plain = not any(group.get(key, True) for key in ("relative_step", "scale_parameter", "beta1"))
    return "adafactor" if type(optimizer).__name__ == "Adafactor" and is_plain else ""


def describe(optimizer: Any, tensors: WholeTensors, engine: Any) -> dict[str, Any]:
    """`engine` is DeepSpeed's, or None."""
    under_deepspeed = engine is not None
    groups = []
    for group in optimizer.param_groups:
        rate = float(group["lr"]) if group.get("lr") is not None else None
        names = tensors.names_of(parameters_of(optimizer, group, under_deepspeed))
        rounded = _in_8_bits(optimizer, group["params"])
        groups.append(
            {
                "tensors": names,
                "in_8_bits": names if rounded and under_deepspeed else tensors.names_of(rounded),
                "algorithm": _algorithm(optimizer, group),
                "scheduled_rate": rate,
                "rate": max(rate or 0, LEAST_RATE),
                **{key: _plain(group[key]) for key in SETTINGS if group.get(key) is not None},
            }
        )
    step = inspect.unwrap(type(optimizer).step)
    return {
        "optimizer": type(optimizer).__name__,
        "number": vars(optimizer).get("_tunefork_number", -1),
        "has_own_step": record.is_users(step.__code__),
        "groups": groups,
        "schedule": _describe_schedule(getattr(engine, "lr_scheduler", None)),
    }


def _plain(value: Any) -> Any:
    return [float(own) for own in value] if isinstance(value, (tuple, list)) else float(value)


def _describe_schedule(of_deepspeed: Any) -> dict[str, Any] | None:
    if (schedule := of_deepspeed or next(iter(_schedules), None)) is None:
        return None
    schedule = getattr(schedule, "scheduler", schedule)  # inside accelerate's wrapper
    state = vars(schedule)
    keywords = getattr(state.get("lr_lambdas", [None])[0], "keywords", {})
    steps = keywords.get("num_training_steps") or state.get("total_steps") or state.get("total_num_steps")
    return {
        "position": state.get("last_epoch", state.get("last_batch_iteration", 0)),
        "length": int(steps or state.get("T_max", 0)),
        "counts_steps": bool(steps),
        "is_deepspeeds": of_deepspeed is not None,
    }
