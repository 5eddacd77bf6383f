"""Supplies the transfers of torch.nn.parallel.comm that a CPU build leaves out, as ordinary copies."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch

from . import devices


def _scatter(tensor: Any, targets: Sequence[int], sizes: Sequence[int] | None, dim: int, streams: Any) -> Any:
    chunks = tensor.split(list(sizes), dim) if sizes else tensor.chunk(len(targets), dim)
    return [chunk.to(target) for chunk, target in zip(chunks, targets)]


def _gather(tensors: Sequence[Any], dim: int, target: int | None) -> Any:
    device = "cpu" if target == -1 else devices.index_of(target)
    return torch.cat([tensor.to(device) for tensor in tensors], dim)


def _broadcast(tensor: Any, targets: Sequence[int]) -> Any:
    return [tensor.to(target) for target in targets]


def _broadcast_coalesced(tensors: Sequence[Any], targets: Sequence[int], buffer_size: int) -> Any:
    if any(tensor.get_device() != targets[0] for tensor in tensors):
        raise RuntimeError(f"All tensors must be on devices[0]: {targets[0]}")
    return [[tensor.to(target) for tensor in tensors] for target in targets]


def patch() -> None:
    # The original gives the same answer, with a warning at every backward pass.
    torch.cuda.nccl.is_available = lambda tensors: False
    torch._C._scatter = _scatter
    torch._C._gather = _gather
    torch._C._broadcast = _broadcast
    torch._C._broadcast_coalesced = _broadcast_coalesced
