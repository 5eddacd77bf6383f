"""A process that has started CUDA cannot fork a child that uses it. So on real GPUs, some imports wait."""

from __future__ import annotations

import contextlib
import ctypes
import os
import traceback
from collections.abc import Mapping
from functools import partial
from typing import Callable

import torch


def on_real_gpus() -> bool:
    return os.environ.get("TUNEFORK_DEVICES") == "cuda"


def in_a_child(work: Callable[[], int]) -> int:
    """The number from 0 to 254 that `work` returns, and any other if it raises or dies."""
    child = os.fork()
    if child == 0:
        try:
            os._exit(work())
        except BaseException:
            traceback.print_exc()
        os._exit(255)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def take_unless_they_start_cuda(steps: Mapping[str, Callable[[], object]]) -> list[str]:
    """Takes the steps in order, each after a child has tried it. Returns the names of those left out.

    A step whose name continues that of one left out, as a module's does its package's, is left out too.
    """
    left_out: list[str] = []
    waiting = list(steps)
    while waiting:
        harmless = in_a_child(partial(_steps_before_cuda_starts, [steps[name] for name in waiting]))
        if harmless not in range(len(waiting)):  # all of them; or one raised, which this process will show
            harmless = len(waiting)
        for name in waiting[:harmless]:
            steps[name]()
        left_out += waiting[harmless : harmless + 1]
        packages = tuple(f"{name}." for name in left_out)
        waiting = [name for name in waiting[harmless + 1 :] if not name.startswith(packages)]
    return left_out


def _steps_before_cuda_starts(steps: list[Callable[[], object]]) -> int:
    for taken, step in enumerate(steps):
        step()
        if torch.cuda.is_initialized() or _driver_has_started():
            return taken
    return len(steps)


def _driver_has_started() -> bool:
    """Triton and compiled extensions start it without torch. Until then, its calls return an error."""
    with contextlib.suppress(OSError, AttributeError):
        return bool(ctypes.CDLL("libcuda.so.1").cuDeviceGetCount(ctypes.byref(ctypes.c_int())) == 0)
    return False


def why_not() -> str:
    """Why jobs cannot be forked from this process; empty if they can."""
    if os.environ.get("TUNEFORK_FRESH_PROCESSES"):
        return "TUNEFORK_FRESH_PROCESSES is set"
    if on_real_gpus() and in_a_child(_use_one_gpu) != 0:
        return "a forked process cannot use the GPUs once this stack is imported"
    return ""


def forget_device_count() -> None:
    with contextlib.suppress(AttributeError):
        torch.cuda.device_count.cache_clear()


def _use_one_gpu() -> int:
    # A job names its GPUs after the fork, so a count that was taken before would be wrong as well.
    os.environ["CUDA_VISIBLE_DEVICES"] = os.environ.get("CUDA_VISIBLE_DEVICES", "0").split(",")[0]
    forget_device_count()
    return 0 if torch.ones(1, device="cuda").item() == torch.cuda.device_count() else 1
