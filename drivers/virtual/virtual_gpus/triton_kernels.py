"""Runs Triton's kernels in its own interpreter, on the devices' memory. Triton comes with the CUDA wheel."""

from __future__ import annotations

import functools
import threading
from types import SimpleNamespace
from typing import Any, NoReturn

import numpy
import torch
from triton._C.libtriton import interpreter as compiled_interpreter
from triton.backends.compiler import GPUTarget
from triton.runtime import Autotuner, driver, errors, interpreter

from . import devices, triton_arithmetic

# The interpreter keeps the running program's place in globals, and each device has an autograd thread.
_launching = threading.RLock()
_prepared: set[str] = set()  # the modules for whose functions this launch has patched Triton's language
_SHARED_MEMORY = 166_912  # bytes a block, as on an A100


class _Driver:
    """What libraries ask of Triton's driver. Its own would compile a module against libcuda."""

    def __init__(self, target: Any) -> None:
        self.get_current_target = lambda: target
        self.get_current_device = torch.cuda.current_device
        self.set_current_device = torch.cuda.set_device
        self.get_device_capability = torch.cuda.get_device_capability
        self.get_current_stream = lambda device=None: 0
        self.get_device_interface = lambda: torch.cuda
        self.get_active_torch_device = lambda: torch.device("cuda", torch.cuda.current_device())
        self.get_benchmarker = lambda: _untimed
        self.utils = SimpleNamespace(get_device_properties=_properties)

    def __getattr__(self, name: str) -> NoReturn:
        raise AttributeError(f"virtual GPUs lack {name} in Triton's driver")


def _properties(device: int) -> dict[str, int]:
    properties = torch.cuda.get_device_properties(devices.index_of(device))
    return {
        "max_shared_mem": _SHARED_MEMORY,
        "max_num_regs": 65_536,
        "multiprocessor_count": properties.multi_processor_count,
        "warpSize": properties.warp_size,
        "sm_clock_rate": properties.clock_rate,
        "mem_clock_rate": properties.memory_clock_rate,
        "mem_bus_width": properties.memory_bus_width,
    }


def _untimed(*arguments: Any, **options: Any) -> list[float]:
    """Every configuration ties, so the autotuner takes the first, in every run."""
    return [0.0, 0.0, 0.0]


def _in_place(executor: Any, arguments: Any, options: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    """The memory is the host's already, so nothing is copied. Refuses what Triton's launcher refuses."""
    for position, value in enumerate((*arguments, *options.values())):
        if isinstance(value, torch.Tensor) and value.is_cpu and value.data_ptr() and not value.is_pinned():
            raise ValueError(f"Pointer argument (at {position}) cannot be accessed from Triton (cpu tensor?)")
    return arguments, options


def _can_store() -> bool:
    """Beside numpy 2, the interpreter of Triton 3.1 silently reads and writes nothing."""
    target = numpy.zeros(1, numpy.int32)
    compiled_interpreter.store(
        numpy.array([target.ctypes.data], numpy.uint64), target + 7, numpy.ones(1, bool)
    )
    return bool(target[0] == 7)


def _one_at_a_time(launch: Any) -> Any:
    @functools.wraps(launch)
    def run(executor: Any, *arguments: Any, **options: Any) -> Any:
        lack = f"virtual GPUs lack a way to run the Triton kernel {executor.fn.__name__}"
        if not _can_store():
            raise RuntimeError(
                f"{lack}: this Triton's interpreter does not work with numpy {numpy.__version__}"
            )
        try:
            # A GPU does not warn of the infinities in masked lanes.
            with _launching, numpy.errstate(all="ignore"):
                _prepared.clear()
                return launch(executor, *arguments, **options)
        except errors.InterpreterError as error:
            # The kernel may be right and the interpreter short of something, so the stack is not blamed.
            raise RuntimeError(f"{lack}: {error}") from error

    return run


def _once_a_launch(patch_language: Any) -> Any:
    """The interpreter patches the language anew for each function that a kernel calls."""

    def patched(function: Any) -> Any:
        is_new = function.__module__ not in _prepared
        _prepared.add(function.__module__)
        return patch_language(function) if is_new else None

    return patched


def _with_fast_xor(reduce: Any) -> Any:
    """Sorting rests on it, and the interpreter would combine the elements one by one."""

    def run(operation: Any, inputs: Any) -> Any:
        if operation.combine_fn.fn.__name__ != "_xor_combine":
            return reduce(operation, inputs)
        values = numpy.bitwise_xor.reduce(inputs[0].handle.data, operation.axis, keepdims=operation.keep_dims)
        return [operation.to_tensor(values, inputs[0].dtype)]

    return run


def patch() -> None:
    properties = torch.cuda.get_device_properties(0)
    target = GPUTarget("cuda", 10 * properties.major + properties.minor, properties.warp_size)
    driver.set_active(_Driver(target))
    Autotuner._bench = _untimed

    executor = interpreter.GridExecutor
    executor._init_args_hst = _in_place
    executor._restore_args_dev = lambda *_: None
    executor.__call__ = _one_at_a_time(executor.__call__)
    interpreter._patch_lang = _once_a_launch(interpreter._patch_lang)
    interpreter.ReduceOps.generic_reduce = _with_fast_xor(interpreter.ReduceOps.generic_reduce)
    triton_arithmetic.patch()
