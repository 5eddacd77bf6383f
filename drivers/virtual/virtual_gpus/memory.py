"""Supplies the memory statistics and storage methods that a CPU build of torch leaves out for CUDA."""

from __future__ import annotations

from typing import Any

import torch

from . import backend, devices
from .rebinding import rebind


def _free_and_total(device: Any = None) -> tuple[int, int]:
    total = backend.call("bytes_per_device")
    return total - backend.call("bytes_in_use", devices.index_of(device)), total


def _statistics(device: int) -> dict[str, Any]:
    index = devices.index_of(device)
    usage = {"current": backend.call("bytes_in_use", index), "peak": backend.call("peak_bytes", index)}
    # Nothing is cached, so what is reserved is what is allocated.
    return {name: {"all": usage} for name in ("allocated_bytes", "active_bytes", "reserved_bytes")}


def _reset_peak(device: int) -> None:
    backend.call("reset_peak_bytes", devices.index_of(device))


def _new_storage(cls: type, *arguments: Any, **options: Any) -> Any:
    device = options.get("device")
    if device is None or torch.device(device).type != "cuda":
        return torch._C.StorageBase.__new__(cls, *arguments, **options)
    size_or_bytes = arguments[0] if arguments else 0
    make = torch.empty if isinstance(size_or_bytes, int) else torch.tensor
    return make(size_or_bytes, dtype=torch.uint8, device=device).untyped_storage()


def _resize_storage(storage: Any, size: int) -> Any:
    if storage.device.type != "cuda":
        return torch._C.StorageBase.resize_(storage, size)
    if size < 0 or not storage.resizable():
        raise RuntimeError(f"cannot resize this storage to {size} bytes")
    backend.call("resize_storage", storage._cdata, size)
    return storage


def patch() -> None:
    rebind(torch.cuda.mem_get_info, _free_and_total)
    torch._C._cuda_memoryStats = _statistics
    torch._C._cuda_resetPeakMemoryStats = _reset_peak
    torch._C._cuda_resetAccumulatedMemoryStats = lambda device: None
    torch._C._cuda_emptyCache = lambda: None
    torch._C._cuda_ipc_collect = lambda: None

    # torch.accelerator's own bindings work only with a caching allocator.
    if hasattr(torch._C, "_accelerator_getDeviceStats"):
        torch._C._accelerator_isAllocatorInitialized = lambda: True
        torch._C._accelerator_getMemoryInfo = lambda device: _free_and_total(device)
        torch._C._accelerator_getDeviceStats = lambda device: _statistics(device)
        torch._C._accelerator_resetPeakStats = lambda device: _reset_peak(device)
        torch._C._accelerator_resetAccumulatedStats = lambda device: None
        torch._C._accelerator_emptyCache = lambda: None

    torch.UntypedStorage.__new__ = staticmethod(_new_storage)
    torch.UntypedStorage.resize_ = _resize_storage
