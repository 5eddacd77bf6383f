"""Hides the machine's own GPUs, so that a job is the same beside them as without. Does not import torch."""

from __future__ import annotations

import ctypes
import os
from pathlib import Path

# build.py puts a stand-in for each of these, and for nvidia-smi, in this folder beside the backend.
FOLDER = "no_driver"
DRIVER_LIBRARIES = ("libcuda.so.1", "libcuda.so", "libnvidia-ml.so.1", "libnvidia-ml.so")


def hide(library: Path) -> None:
    """Call it before anything loads CUDA. NVML and nvidia-smi do not heed CUDA_VISIBLE_DEVICES."""
    stand_ins = library.parent / FOLDER
    for name in DRIVER_LIBRARIES:
        ctypes.CDLL(str(stand_ins / name))
    os.environ["PATH"] = os.pathsep.join([str(stand_ins), *os.get_exec_path()])
    # For the programs that a job starts, and for whatever opens the driver by its full path.
    os.environ["CUDA_VISIBLE_DEVICES"] = ""
