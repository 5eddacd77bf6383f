"""Puts torch's own Adam in the place of those whose library has kernels only for a real GPU."""

from __future__ import annotations

import inspect
import sys
from pathlib import Path
from typing import Any

from . import record
from .patching import after_import, around


def _step_as_adam(optimizer: Any, closure: Any = None, **_: Any) -> Any:
    torch = sys.modules["torch"]
    loss = closure() if closure else None
    for group in optimizer.param_groups:
        kind = torch.optim.AdamW if group.get("decoupled_weight_decay", True) else torch.optim.Adam
        settings = {key: group[key] for key in ("lr", "betas", "eps", "weight_decay")}
        plain = kind([torch.zeros(1, requires_grad=True)], foreach=False, **settings)
        plain.state, plain.param_groups[0]["params"] = optimizer.state, group["params"]
        with torch.no_grad():
            inspect.unwrap(kind.step)(plain)
    return loss


def _replace_by_torchs(kind: Any) -> None:
    """The class keeps its name and its place among the library's types."""
    torch = sys.modules["torch"]
    signature = inspect.signature(kind.__init__)

    def start(optimizer: Any, *arguments: Any, **options: Any) -> None:
        given = signature.bind(optimizer, *arguments, **options)
        given.apply_defaults()
        _, parameters, *_ = given.arguments.values()
        settings = {key: given.arguments[key] for key in ("lr", "betas", "eps", "weight_decay")}
        decoupled = given.arguments.get("adam_w_mode", given.arguments.get("adamw_mode", True))
        torch.optim.Optimizer.__init__(
            optimizer, parameters, {**settings, "decoupled_weight_decay": decoupled}
        )
        record.changed(f"the optimizer {kind.__name__}", "torch's own Adam ran in its place")

    kind.__init__, kind.step, kind.stands_in = start, _step_as_adam, True
    for name in ("state_dict", "load_state_dict", "zero_grad", "add_param_group", "__setstate__"):
        setattr(kind, name, getattr(torch.optim.Optimizer, name))
    kind.__del__ = lambda _: None


@after_import("deepspeed.ops.adam")
def _patch_deepspeed(module: Any) -> None:
    for kind in (module.FusedAdam, module.DeepSpeedCPUAdam):
        _replace_by_torchs(kind)


@after_import("bitsandbytes.optim")
def _patch_bitsandbytes(module: Any) -> None:
    if record.facts["devices"] == "cuda":
        return
    kernels = Path(module.__file__).parent.parent / "backends" / "cpu" / "ops.py"
    if not kernels.exists() or b"optimizer_update_8bit_blockwise" not in kernels.read_bytes():
        for name, kind in vars(module).items():
            if isinstance(kind, type) and name.removeprefix("Paged").startswith("Adam"):
                _replace_by_torchs(kind)

    @around(module.optimizer.Optimizer8bit, "__init__")
    def note_kernels(start: Any, optimizer: Any, *arguments: Any, **options: Any) -> None:
        record.changed(
            f"the GPU kernels of {type(optimizer).__name__}",
            "its kernels for the CPU ran, and nothing was paged",
        )
        start(optimizer, *arguments, **options)
