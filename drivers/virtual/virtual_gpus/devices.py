"""Makes torch.cuda find, describe, select and seed the devices.

Where it can, a shim supplies the binding that a CPU build lacks, so that torch's own Python runs above it.
Each is an object of its own, because dynamo refuses one function under two of torch's names.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import torch

from . import backend
from .rebinding import rebind


@dataclass(frozen=True)
class Properties:
    """Roughly an A100: compute capability 8.0 is the first with bf16. Libraries pick code paths by these."""

    total_memory: int
    name: str = "tunefork virtual GPU"
    major: int = 8
    minor: int = 0
    multi_processor_count: int = 4  # kernels launch a program for each, and those are interpreted in turn
    max_threads_per_multi_processor: int = 2048
    clock_rate: int = 1_410_000  # kHz
    memory_clock_rate: int = 1_593_000  # kHz
    memory_bus_width: int = 5120  # bits
    warp_size: int = 32


def index_of(device: Any) -> int:
    """The index of anything that torch.cuda takes as a device. Raises if there is no such device."""
    index: int = torch.cuda._get_device_index(device, optional=True)
    count = backend.call("device_count")
    if not 0 <= index < count:
        raise RuntimeError(f"CUDA error: invalid device ordinal (cuda:{index} of {count} virtual GPUs)")
    return index


def _exchange_device(index: int) -> int:
    if index < 0:
        return -1
    previous = backend.call("current_device")
    backend.call("set_current_device", index_of(index))
    return previous


def patch() -> None:
    # torch._C._cuda_getDeviceCount stays absent: torch takes it to mean that every CUDA binding exists.
    rebind(torch.cuda.is_available, lambda: True)
    rebind(torch.cuda.device_count, lambda: backend.call("device_count"))
    torch.cuda._initialized = True
    torch.cuda._get_device_properties = lambda index: Properties(backend.call("bytes_per_device"))
    torch._C._cuda_canDeviceAccessPeer = lambda device, peer: device != peer

    torch._C._cuda_getDevice = lambda: backend.call("current_device")
    torch._C._cuda_setDevice = lambda index: backend.call("set_current_device", index_of(index))
    torch.cuda._exchange_device = _exchange_device
    torch.cuda._maybe_exchange_device = lambda index: _exchange_device(index)

    torch.cuda.default_generators = tuple(
        torch.ops.tunefork.default_generator(torch.device("cuda", index))
        for index in range(backend.call("max_devices"))
    )
