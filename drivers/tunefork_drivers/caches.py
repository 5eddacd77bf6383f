"""Work that every job would repeat, done once before the jobs are forked. None of it changes a result."""

from __future__ import annotations

import collections.abc
import contextlib
import functools
import importlib
import importlib.metadata
import linecache
import numbers
import os
import re
from pathlib import Path


def enlarge() -> None:
    """Every job would compile the same patterns and read the same packages' metadata again."""
    vars(re)["_MAXCACHE"] = 1 << 13
    for name in ("metadata", "version", "entry_points"):
        setattr(importlib.metadata, name, functools.cache(getattr(importlib.metadata, name)))


def fill() -> None:
    """Call after the imports. A release may lack any of these tables."""
    for build in (_metadata, _sources, _model_classes, _conversions, _operators, _abstract_classes):
        with contextlib.suppress(Exception):
            build()


def _metadata() -> None:
    importlib.metadata.entry_points(group="torch.distributed.backends")
    importlib.metadata.metadata("datasets")


def _sources() -> None:
    """torch notes the call stack with each seed that it sets, and reads the files on it for that."""
    for path in Path(__file__).parent.glob("*.py"):
        linecache.getlines(str(path))
    in_torch = ("random", "cuda", "cuda.random", "xpu", "xpu.random", "mtia")
    for name in ("transformers.trainer", "transformers.trainer_utils", *(f"torch.{own}" for own in in_torch)):
        linecache.getlines(str(importlib.import_module(name).__file__))


def _model_classes() -> None:
    import transformers

    transformers.AutoModelForCausalLM._model_mapping.keys()
    transformers.AutoModelForSequenceClassification._model_mapping.keys()


def _conversions() -> None:
    from transformers.conversion_mapping import get_checkpoint_conversion_mapping

    get_checkpoint_conversion_mapping("llama")


def _operators() -> None:
    """torch looks up an operator, and parses its signatures, at its first call."""
    import torch

    torch.empty(2, 2, device="meta").normal_()
    rows = torch.ones(1, 1, 2, 2)
    torch.nn.functional.scaled_dot_product_attention(rows, rows, torch.nn.functional.linear(rows, rows[0, 0]))


def _abstract_classes() -> None:
    """The first `isinstance` of a type that is no Mapping, say, visits every subclass of Mapping."""
    import torch

    abc = collections.abc
    for kind in (type(None), bool, int, float, str, list, tuple, dict, torch.Tensor, torch.nn.Parameter):
        for abstract in (abc.Mapping, abc.Iterable, abc.Sized, abc.Sequence, numbers.Number, os.PathLike):
            issubclass(kind, abstract)
