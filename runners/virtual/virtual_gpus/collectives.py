"""Sends to gloo whatever asks for NCCL. Collectives run on host aliases, as every other operator does."""

from __future__ import annotations

import functools
import inspect
from typing import Any, Callable

import torch.distributed

from .rebinding import rebind

# On seeing a plain "gloo" beside CUDA, DeviceMesh would leave the default group for a new one.
_GLOO = "cpu:gloo,cuda:gloo"


def _over_gloo(create_group: Callable[..., Any], default_backend: str | None) -> Callable[..., Any]:
    signature = inspect.signature(create_group)

    @functools.wraps(create_group)
    def create(*arguments: Any, **options: Any) -> Any:
        call = signature.bind(*arguments, **options)
        requested = call.arguments.get("backend") or default_backend
        if requested is not None and "nccl" in requested.lower():
            call.arguments["backend"] = _GLOO
        # A bound device makes torch split communicators, which only NCCL can do.
        call.arguments.pop("device_id", None)
        return create_group(*call.args, **call.kwargs)

    return create


def patch() -> None:
    rebind(torch.distributed.init_process_group, _over_gloo(torch.distributed.init_process_group, "nccl"))
    # A new group without a backend takes the default group's.
    rebind(torch.distributed.new_group, _over_gloo(torch.distributed.new_group, None))
