"""Makes Triton's interpreter compute what the compiled kernel would.

numpy has no bf16, so the interpreter holds its bits as integers and would add those. It also passes a float
argument on as Python's double, and its libdevice functions return None.
"""

from __future__ import annotations

import inspect
import re
from typing import Any, Callable, NoReturn

import numpy
import torch
import triton.language as tl
from triton.language.extra import libdevice
from triton.language.extra.cuda import libdevice as cuda_libdevice
from triton.runtime import interpreter
from triton.runtime.interpreter import InterpreterBuilder, TensorHandle

# libdevice's functions that torch has under the same name, and those that it has under another.
_SAME_IN_TORCH = re.compile(
    r"a?(sin|cos|tan)h?|atan2|exp(2|m1)?|log(2|10|1p)?|erf(c|inv)?|r?sqrt|pow|hypot|lgamma"
    r"|abs|ceil|floor|trunc|fmod|copysign"
)
_OTHER_IN_TORCH = {
    "fast_expf": "exp",
    "fast_logf": "log",
    "fast_dividef": "div",
    "div_rn": "div",
    "rint": "round",
    "nearbyint": "round",
}


def _is_bf16(value: Any) -> bool:
    # The result of a comparison keeps its operands' dtype, over booleans.
    return isinstance(value, TensorHandle) and value.dtype.scalar == tl.bfloat16 and value.data.itemsize == 2


def _widened(value: Any) -> Any:
    if not _is_bf16(value):
        return value
    bits = numpy.asarray(value.data.astype(numpy.uint32) << numpy.uint32(16))
    return TensorHandle(bits.view(numpy.float32), tl.float32)


def _rounded(numbers: Any) -> Any:
    """To the nearest bf16, where the interpreter would cut the low bits off."""
    bits = torch.from_numpy(numpy.array(numbers, numpy.float32)).bfloat16().view(torch.int16)
    return TensorHandle(bits.numpy().view(numpy.uint16), tl.bfloat16)


def _through_fp32(operation: Callable[..., Any], keep_fp32: bool = False) -> Callable[..., Any]:
    def compute(builder: Any, *arguments: Any) -> Any:
        result = operation(builder, *map(_widened, arguments))
        narrow = not keep_fp32 and any(map(_is_bf16, arguments)) and result.data.dtype == numpy.float32
        return _rounded(result.data) if narrow else result

    return compute


def _with_bf16(cast: Callable[..., Any]) -> Callable[..., Any]:
    def convert(builder: Any, source: Any, target: Any, *rounding: Any) -> Any:
        if any(mode is not None and mode.name == "RTZ" for mode in rounding):
            return cast(builder, source, target, *rounding)
        if target.scalar == tl.bfloat16:
            is_fp8 = source.dtype.scalar.is_fp8()
            return _rounded(
                (cast(builder, source, tl.float32, *rounding) if is_fp8 else _widened(source)).data
            )
        if _is_bf16(source) and not target.scalar.is_fp8():
            return builder.cast_impl(_widened(source), target)
        return cast(builder, _widened(source), target, *rounding)

    return convert


def _retyped(handle: Any, model: Any) -> Any:
    return tl.tensor(handle, tl.block_type(handle.dtype, list(model.shape)) if model.shape else handle.dtype)


def _reducing_in_fp32(apply: Callable[..., Any]) -> Callable[..., Any]:
    def reduce(operation: Any, inputs: Any) -> Any:
        tensors = inputs if isinstance(inputs, tuple) else (inputs,)
        halves = [_is_bf16(tensor.handle) for tensor in tensors]
        if not any(halves):
            return apply(operation, inputs)
        widened = tuple(_retyped(_widened(tensor.handle), tensor) for tensor in tensors)
        results = apply(operation, widened if inputs is tensors else widened[0])
        several = isinstance(results, (tuple, list))
        narrowed = tuple(
            _retyped(_rounded(result.handle.data), result) if half else result
            for result, half in zip(results if several else (results,), halves)
        )
        return narrowed if several else narrowed[0]

    return reduce


def _with_fp32_arguments(convert: Callable[[Any], Any]) -> Callable[[Any], Any]:
    def argument(value: Any) -> Any:
        if isinstance(value, float):
            return tl.tensor(TensorHandle(numpy.array([value], numpy.float32), tl.float32), tl.float32)
        return convert(value)

    return argument


def _with_indices(patch_tensor: Callable[..., None]) -> Callable[..., None]:
    """Older interpreters call int() on an array of one element, which numpy 2.4 refuses."""

    def patched(tensor: Any, *scope: Any) -> None:
        patch_tensor(tensor, *scope)
        tensor.__index__ = lambda self: int(self.handle.data.item())

    return patched


def _libdevice_function(name: str) -> Callable[..., Any]:
    def missing(*arguments: Any, **options: Any) -> NoReturn:
        raise NotImplementedError(f"libdevice.{name} is not interpreted")

    def compute(*arguments: Any, **options: Any) -> Any:
        tensors = [value for value in arguments if isinstance(value, tl.tensor)]
        operands = (
            _widened(value.handle).data if isinstance(value, tl.tensor) else getattr(value, "value", value)
            for value in arguments
        )
        function = getattr(torch, _OTHER_IN_TORCH.get(name, name))
        result = function(*(torch.from_numpy(numpy.array(each)) for each in operands))
        numbers = result.numpy()
        dtype = getattr(tl, numbers.dtype.name)
        return _retyped(
            TensorHandle(numbers, dtype), max(tensors, key=lambda tensor: tensor.handle.data.size)
        )

    return compute if _SAME_IN_TORCH.fullmatch(name) or name in _OTHER_IN_TORCH else missing


def patch() -> None:
    builder = InterpreterBuilder
    for name in ("unary_op", "binary_op", "ternary_op", "create_fma"):
        setattr(builder, name, _through_fp32(getattr(builder, name)))
    builder.create_dot = _through_fp32(builder.create_dot, keep_fp32=True)
    builder.cast_impl = _with_bf16(builder.cast_impl)
    builder.create_fp_to_fp = _with_bf16(builder.create_fp_to_fp)
    builder.get_bf16 = lambda self, value: _rounded([value])
    reductions = next(base for base in interpreter.ReduceOps.__mro__ if "apply" in vars(base))
    reductions.apply = _reducing_in_fp32(reductions.apply)

    interpreter._implicit_cvt = _with_fp32_arguments(interpreter._implicit_cvt)
    interpreter._patch_lang_tensor = _with_indices(interpreter._patch_lang_tensor)
    for module in (libdevice, cuda_libdevice):
        for name, _ in inspect.getmembers(module, inspect.isfunction):
            setattr(module, name, _libdevice_function(name))
