"""Loads the C++ backend and calls the functions of its exports.cpp. Does not import torch."""

from __future__ import annotations

import ctypes
import importlib.util
from ctypes import c_char_p, c_int, c_int8, c_int64, c_size_t, c_void_p
from pathlib import Path
from typing import Any

CORRUPTIONS = {"none": 0, "zeros": 1, "garbage": 2}

_ERROR = c_char_p
_SIGNATURES: dict[str, tuple[Any, list[Any]]] = {
    "register_backend": (_ERROR, []),
    "refuse_cpu_scalars": (None, [c_char_p]),
    "max_devices": (c_int, []),
    "device_count": (c_int, []),
    "set_device_count": (None, [c_int8]),
    "current_device": (c_int, []),
    "set_current_device": (_ERROR, [c_int8]),
    "bytes_per_device": (c_int64, []),
    "bytes_in_use": (c_int64, [c_int8]),
    "peak_bytes": (c_int64, [c_int8]),
    "reset_peak_bytes": (None, [c_int8]),
    "resize_storage": (_ERROR, [c_void_p, c_size_t]),
    "corrupt_copies": (None, [c_int8, c_int8, c_int]),
    "copy_count": (c_int64, [c_int8, c_int8]),
}

_functions: dict[str, Any] = {}


def package_folder(package: str) -> Path:
    """Where a package of the stack is, found without importing it."""
    spec = importlib.util.find_spec(package)
    if spec is None or spec.origin is None:
        raise ModuleNotFoundError(f"No module named {package!r}", name=package)
    return Path(spec.origin).parent


def torch_folder() -> Path:
    """Raises RuntimeError for a ROCm build, which fills torch's CUDA slots with other names and rules."""
    folder = package_folder("torch")
    if (folder / "lib/libtorch_hip.so").exists():
        raise RuntimeError(f"virtual GPUs need a CPU or CUDA build of torch, and {folder} is a ROCm build")
    return folder


def load(library: Path) -> None:
    """Loads torch's C++ libraries and fills their CUDA slots from `library`, over whatever was in them."""
    torch_libraries = torch_folder() / "lib"
    # The backend has no search path, so what it needs is loaded first.
    # conda's are links, and find their own dependencies relative to the real file.
    ctypes.CDLL(str((torch_libraries / "libtorch_cpu.so").resolve()))
    # torch cannot be imported without it, and whichever registers last wins.
    if (cuda := torch_libraries / "libtorch_cuda.so").exists():
        ctypes.CDLL(str(cuda.resolve()))
    exports = ctypes.CDLL(str(library))

    for name, (result, parameters) in _SIGNATURES.items():
        function = _functions[name] = getattr(exports, f"tunefork_{name}")
        function.restype, function.argtypes = result, parameters
    call("register_backend")


def call(name: str, *arguments: int | bytes) -> int:
    """Returns the function's number, or 0 if it has none. Raises RuntimeError if it reports an error."""
    if not _functions:
        raise RuntimeError("virtual GPUs are not installed: call install() first")
    result = _functions[name](*arguments)
    if isinstance(result, bytes):
        raise RuntimeError(result.decode())
    return int(result or 0)
