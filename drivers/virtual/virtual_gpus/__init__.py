"""CPU memory that torch takes for cuda:0..N. See docs/devices.md.

A process calls install() and imports its libraries. It may then fork a child for each job, provided that
it has not run a backward pass itself. The other functions affect only the process that calls them.
"""

from __future__ import annotations

import itertools
import os
import sys
from pathlib import Path

from . import backend, cuda_build, real_gpus

__all__ = ["copies", "corrupt", "install", "set_device_count"]


def install(library: str) -> None:
    """Hides the real GPUs, imports torch over the backend that build.py made for it, and patches it.

    Starts no thread. Raises RuntimeError if torch is already imported, or is a ROCm build.
    """
    if "torch" in sys.modules:
        raise RuntimeError("virtual GPUs must be installed before torch is imported")
    path = Path(library).resolve()
    real_gpus.hide(path)
    os.environ["TRITON_INTERPRET"] = "1"  # read as each kernel is defined, Triton's own among them
    cuda_build.import_torch(path)

    from . import (
        collectives,
        compiled_kernels,
        cuda_only,
        data_parallel,
        device_checks,
        devices,
        memory,
        streams,
    )

    for name in device_checks.checked_operators():
        backend.call("refuse_cpu_scalars", name.encode())
    for shims in (devices, memory, streams, data_parallel, collectives, compiled_kernels, cuda_only):
        shims.patch()

    try:
        from . import triton_kernels
    except ImportError:
        return  # a library that needs Triton will say so itself
    triton_kernels.patch()


def set_device_count(count: int) -> None:
    """Makes cuda:0 to cuda:<count - 1> the only devices. Call it before the job touches any of them."""
    limit = backend.call("max_devices")
    if not 1 <= count <= limit:
        raise ValueError(f"there can be 1 to {limit} virtual GPUs, not {count}")
    backend.call("set_device_count", count)


def corrupt(source: int, target: int, mode: str) -> None:
    """Makes every later copy from cuda:<source> to cuda:<target> deliver "zeros" or "garbage".

    "none" repairs the pair. A pair that the job does not have is accepted, and never used.
    """
    limit = backend.call("max_devices")
    if source == target or not (0 <= source < limit and 0 <= target < limit):
        raise ValueError(f"{source}:{target} is not a pair of different devices below {limit}")
    if mode not in backend.CORRUPTIONS:
        raise ValueError(f"a corruption is 'zeros', 'garbage' or 'none', not {mode!r}")
    backend.call("corrupt_copies", source, target, backend.CORRUPTIONS[mode])


def copies() -> dict[tuple[int, int], int]:
    """The number of copies so far for each (source, target) pair of devices that had any."""
    pairs = itertools.product(range(backend.call("max_devices")), repeat=2)
    return {
        (source, target): count
        for source, target in pairs
        if (count := backend.call("copy_count", source, target))
    }
