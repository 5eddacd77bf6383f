"""Gives torch.cuda streams and events, built on torch's generic ones. A device has a single stream."""

from __future__ import annotations

import time
from types import SimpleNamespace
from typing import Any

import torch

from . import devices
from .rebinding import rebind


class Stream(torch.Stream):
    cuda_stream = 0

    def __new__(cls, device: Any = None, priority: int = 0, **identity: int) -> Any:
        index = devices.index_of(identity.get("device_index", device))
        return super().__new__(cls, torch.device("cuda", index))

    def record_event(self, event: Any = None) -> Any:
        event = Event() if event is None else event
        event.record(self)
        return event

    def wait_event(self, event: Any) -> None:
        pass


class Event(torch.Event):
    def __new__(
        cls,
        enable_timing: bool = False,
        blocking: bool = False,
        interprocess: bool = False,
        external: bool = False,
    ) -> Any:
        return super().__new__(cls, "cuda", enable_timing=enable_timing)

    def record(self, stream: Any = None) -> None:
        super().record(Stream() if stream is None else stream)
        self._recorded_at = time.perf_counter()

    def elapsed_time(self, end_event: Event) -> float:
        # Recent releases refuse a subclass as the argument of their own.
        return 1000 * (end_event._recorded_at - self._recorded_at)

    def wait(self, stream: Any = None) -> None:
        pass


def _replacement(shim: type, original: type) -> type:
    # Up to torch 2.5, dynamo insists that these classes keep their abstract bases.
    abstract = [base for base in original.__bases__ if base.__module__ == "torch._streambase"]
    return type(shim.__name__, (shim, *abstract), {}) if abstract else shim


def patch() -> None:
    rebind(torch.cuda.Stream, _replacement(Stream, torch.cuda.Stream))
    rebind(torch.cuda.Event, _replacement(Event, torch.cuda.Event))
    rebind(torch.cuda.current_stream, lambda device=None: torch.cuda.Stream(device))
    rebind(torch.cuda.default_stream, lambda device=None: torch.cuda.Stream(device))
    torch._C._cuda_setStream = lambda device_index, **identity: torch.cuda.set_device(device_index)
    torch._C._cuda_getCurrentRawStream = lambda index: Stream.cuda_stream
    torch._C._cuda_synchronize = lambda: None
    torch.cuda.graphs._cuda_isCurrentStreamCapturing = lambda: False

    # DeepSpeed marks profiler ranges whether or not anything is profiling.
    torch.cuda.nvtx._nvtx = SimpleNamespace(
        rangePushA=lambda message: 0, rangePop=lambda: 0, markA=lambda message: None
    )
