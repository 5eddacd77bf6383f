"""Sends to gloo whatever asks for NCCL. Collectives run on host aliases, as every other operator does."""

from __future__ import annotations

import functools
import inspect
from typing import Any, Callable

import torch.distributed

from .rebinding import rebind

# Host aliases need the CPU entry. On seeing a plain "gloo", DeviceMesh would leave the group for a new one.
_GLOO = "cpu:gloo,cuda:gloo"


def _over_gloo(create_group: Callable[..., Any], default_backend: str | None) -> Callable[..., Any]:
    signature = inspect.signature(create_group)

    @functools.wraps(create_group)
    def create(*arguments: Any, **options: Any) -> Any:
        call = signature.bind(*arguments, **options)
        requested = (call.arguments.get("backend") or default_backend or "").lower()
        if "nccl" in requested:
            call.arguments["backend"] = _GLOO
        # A bound device makes torch split communicators, which only NCCL can do.
        call.arguments.pop("device_id", None)
        return create_group(*call.args, **call.kwargs)

    return create


def _with_average(reduce: Callable[..., Any], operand: str, in_place: bool) -> Callable[..., Any]:
    signature = inspect.signature(reduce)

    @functools.wraps(reduce)
    def average(*arguments: Any, **options: Any) -> Any:
        call = signature.bind(*arguments, **options)
        if "op" in call.arguments and call.arguments["op"] == torch.distributed.ReduceOp.AVG:
            # Dividing first leaves nothing to do once an asynchronous sum has finished.
            ranks = torch.distributed.get_world_size(call.arguments.get("group"))
            tensor = call.arguments[operand].detach()
            call.arguments[operand] = tensor.div_(ranks) if in_place else tensor / ranks
            call.arguments["op"] = torch.distributed.ReduceOp.SUM
        return reduce(*call.args, **call.kwargs)

    return average


def patch() -> None:
    init_process_group, new_group = torch.distributed.init_process_group, torch.distributed.new_group
    rebind(init_process_group, _over_gloo(init_process_group, "nccl"))
    # A new group without a backend takes the default group's.
    rebind(new_group, _over_gloo(new_group, None))
    supply_average()


def supply_average() -> None:
    """FSDP2 averages as NCCL can. gloo refuses that up to torch 2.7, and in 2.8 its reduce-scatter sums."""
    if torch.__version__ < (2, 9):
        all_reduce, reduce_scatter = torch.distributed.all_reduce, torch.distributed.reduce_scatter_tensor
        rebind(all_reduce, _with_average(all_reduce, "tensor", in_place=True))
        rebind(reduce_scatter, _with_average(reduce_scatter, "input", in_place=False))
