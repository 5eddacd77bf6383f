"""Stands in for the operators that torch has only for CUDA and that training reaches."""

from __future__ import annotations

import functools
from typing import Any, NoReturn

import torch
from torch import Tensor

_kernels = torch.library.Library("aten", "IMPL")  # its registrations end with it


def _product(plain: Any, *arguments: Any, **options: Any) -> Tensor:
    """A matrix product that reads half precision and writes fp32. Widening first is exact."""
    *operands, out_dtype = arguments
    left, right = (operand.dtype for operand in operands[-2:])
    if left != right:
        raise RuntimeError(f"input dtypes must be the same, and are {left} and {right}")
    if out_dtype != left and (out_dtype != torch.float32 or left not in (torch.float16, torch.bfloat16)):
        raise RuntimeError("out_dtype must be the same as input dtype or fp32 for fp16/bf16 inputs")
    with torch.autocast("cuda", enabled=False):
        return plain(*(operand.to(out_dtype) for operand in operands), **options)


def _lstm_cell(
    from_input: Tensor, from_hidden: Tensor, cell: Tensor, *biases: Tensor | None
) -> tuple[Tensor, Tensor, Tensor]:
    gates = from_input + from_hidden + sum(bias for bias in biases if bias is not None)
    admit, keep, candidate, emit = gates.chunk(4, 1)
    cell = keep.sigmoid() * cell + admit.sigmoid() * candidate.tanh()
    return emit.sigmoid() * cell.tanh(), cell, gates


def _gru_cell(
    from_input: Tensor,
    from_hidden: Tensor,
    hidden: Tensor,
    input_bias: Tensor | None = None,
    hidden_bias: Tensor | None = None,
) -> tuple[Tensor, Tensor]:
    if input_bias is not None:
        from_input, from_hidden = from_input + input_bias, from_hidden + hidden_bias
    reset, keep, _ = (from_input + from_hidden).sigmoid().chunk(3, 1)
    candidate = (from_input.chunk(3, 1)[2] + reset * from_hidden.chunk(3, 1)[2]).tanh()
    return candidate + keep * (hidden - candidate), candidate


def _missing_binding(name: str) -> NoReturn:
    if name.startswith("_cuda_"):
        raise AttributeError(f"virtual GPUs lack torch._C.{name}, which needs a real GPU")
    raise AttributeError(f"module 'torch._C' has no attribute {name!r}")


def patch() -> None:
    for name in ("mm", "bmm", "addmm", "baddbmm"):
        for overload in {"dtype", "dtype_out"}.intersection(getattr(torch.ops.aten, name).overloads()):
            _kernels.impl(f"{name}.{overload}", functools.partial(_product, getattr(torch, name)), "CUDA")
    # Above autograd too, which then differentiates their steps and needs no fused backward kernel.
    for key in ("CUDA", "AutogradCUDA"):
        _kernels.impl("_thnn_fused_lstm_cell", _lstm_cell, key)
        _kernels.impl("_thnn_fused_gru_cell", _gru_cell, key)
    torch._C.__getattr__ = _missing_binding
