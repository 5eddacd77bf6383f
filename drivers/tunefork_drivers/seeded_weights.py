"""The weights that fixtures/materials.cpp seeds, for a model whose names and shapes only the stack knows.

The judge makes them again, and compares them bit for bit.
"""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy
import torch

WORD = (1 << 64) - 1


def lora_weights(seed: int, module: str, inputs: int, outputs: int, rank: int) -> dict[str, torch.Tensor]:
    shapes_and_spreads = {
        f"{module}.lora_A.weight": ((rank, inputs), _keeping_variance(inputs)),
        f"{module}.lora_B.weight": ((outputs, rank), numpy.float32(0.2)),
    }
    return {name: _uniform(seed, name, *form) for name, form in shapes_and_spreads.items()}


def table_weights(seed: int, module: str, ids: int, outputs: int, rank: int) -> dict[str, torch.Tensor]:
    shapes_and_spreads = {
        f"{module}.lora_embedding_A": ((rank, ids), numpy.float32(0.2)),
        f"{module}.lora_embedding_B": ((outputs, rank), _keeping_variance(rank)),
    }
    return {name: _uniform(seed, name, *form) for name, form in shapes_and_spreads.items()}


def _keeping_variance(inputs: int) -> numpy.float32:
    return numpy.float32(numpy.sqrt(numpy.float32(3) / numpy.float32(inputs)))


def _uniform(seed: int, name: str, shape: tuple[int, int], spread: numpy.float32) -> torch.Tensor:
    count = math.prod(shape)
    stream = _split_mix(next(_split_mix(seed)) ^ _fnv(name))
    draws = numpy.fromiter(stream, "<u8", count // 4 + 1).view("<i2")[:count]
    values = draws.astype(numpy.float32) * (spread / numpy.float32(32768))
    values[abs(values) < 2.0**-17] = 0  # which would not be exact in fp16
    exact_in_bfloat16 = (values.view(numpy.uint32) & numpy.uint32(0xFFFF0000)).view(numpy.float32)
    return torch.tensor(exact_in_bfloat16).reshape(shape)


def _split_mix(state: int) -> Iterator[int]:
    while True:
        bits = state = (state + 0x9E3779B97F4A7C15) & WORD
        bits = ((bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9) & WORD
        bits = ((bits ^ (bits >> 27)) * 0x94D049BB133111EB) & WORD
        yield bits ^ (bits >> 31)


def _fnv(text: str) -> int:
    digest = 0xCBF29CE484222325
    for byte in text.encode():
        digest = ((digest ^ byte) * 0x100000001B3) & WORD
    return digest
