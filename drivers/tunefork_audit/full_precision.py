"""Keeps everything in fp32, where a wrong result stands far above rounding.

A GradScaler stays on: its scale is a power of two, and changes no digit.
"""

from __future__ import annotations

import copy
import sys
from pathlib import Path
from typing import Any

from . import record
from .patching import after_import, around


def widened(dtype: Any) -> Any:
    torch = sys.modules["torch"]
    if dtype is not torch.float16 and dtype is not torch.bfloat16:
        return dtype
    note(str(dtype))
    return torch.float32


def note(dtype: str) -> None:
    record.changed(dtype.removeprefix("torch."), "it ran in fp32")


@after_import("torch")
def _patch_torch(torch: Any) -> None:
    def cast(to: Any, *arguments: Any, **options: Any) -> Any:
        if "dtype" in options:
            options["dtype"] = widened(options["dtype"])
        return to(*map(widened, arguments), **options)

    for owner in (torch.Tensor, torch.nn.Module):
        around(owner, "to", "type")(cast)
        around(owner, "half")(lambda _, own: own.to(torch.float16))
        around(owner, "bfloat16")(lambda _, own: own.to(torch.bfloat16))
    around(torch, "set_default_dtype")(cast)
    around(torch, "set_float32_matmul_precision")(lambda *_: record.changed("TF32", "it ran in fp32"))

    @around(torch.autocast, "__init__")
    def switch_off(
        start: Any,
        context: Any,
        device_type: str,
        dtype: Any = None,
        enabled: bool = True,
        *_: Any,
        **__: Any,
    ) -> None:
        if enabled:
            record.changed("autocast", "it ran in fp32")
        start(context, device_type, enabled=False)


@after_import("torch.distributed.fsdp")
def _patch_fsdp(fsdp: Any) -> None:
    def widen_policy(start: Any, policy: Any, *arguments: Any, **options: Any) -> None:
        start(policy, *map(widened, arguments), **{name: widened(own) for name, own in options.items()})

    for name in ("MixedPrecision", "MixedPrecisionPolicy"):
        if hasattr(fsdp, name):
            around(getattr(fsdp, name), "__init__")(widen_policy)


@after_import("deepspeed.runtime.config")
def _patch_deepspeed(module: Any) -> None:
    @around(module.DeepSpeedConfig, "__init__")
    def read(start: Any, own: Any, config: Any, *arguments: Any, **options: Any) -> None:
        config = (
            copy.copy(config) if isinstance(config, dict) else module.hjson.loads(Path(config).read_text())
        )
        for name in ("fp16", "bf16", "bfloat16", "torch_autocast"):
            if config.pop(name, {}).get("enabled"):
                record.changed(f"DeepSpeed's {name}", "it ran in fp32")
        for name in ("communication_data_type", "data_types"):
            config.pop(name, None)
        start(own, config, *arguments, **options)
