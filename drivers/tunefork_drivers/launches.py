"""Counts the launches of Triton kernels and the nodes of autograd's graph. It changes no result."""

from __future__ import annotations

import collections
import importlib
import importlib.util
import inspect
import sys
from collections.abc import Iterable, Iterator
from typing import Any, Callable

import torch

from .job import Job


def graph_of(outputs: Iterable[Any]) -> Iterator[Any]:
    waiting: list[Any] = [value.grad_fn for value in outputs if isinstance(value, torch.Tensor)]
    seen = {None}
    while waiting:
        if (node := waiting.pop()) not in seen:
            seen.add(node)
            waiting += [earlier for earlier, _ in node.next_functions]
            yield node


def liger_switches(model_type: str) -> dict[str, bool]:
    """Those that Liger has for this type, each with its default."""
    parameters = inspect.signature(liger_patches()[model_type]).parameters
    return {name: own.default for name, own in parameters.items() if isinstance(own.default, bool)}


def liger_patches() -> Any:
    return importlib.import_module("liger_kernel.transformers.monkey_patch").MODEL_TYPE_TO_APPLY_LIGER_FN


class Launches:
    def __init__(self, job: Job) -> None:
        self._job = job
        self._forward: collections.Counter[str] = collections.Counter()
        self._backward: collections.Counter[str] = collections.Counter()
        self._nodes: collections.Counter[str] = collections.Counter()
        self._interpreted = self._in_backward = False
        self._watch_backward_passes()
        if importlib.util.find_spec("triton"):
            self._watch(importlib.import_module("triton.runtime.jit").JITFunction, "run")
        if interpreter := sys.modules.get("triton.runtime.interpreter"):
            self._watch(interpreter.GridExecutor, "__call__", interpreted=True)

    def write(self, write: Callable[..., None]) -> None:
        """All since the last time."""
        switches = liger_switches(self._job.shape.type) if self._job.kernels.liger == "all" else {}
        write(
            "launches",
            forward=self._forward,
            backward=self._backward,
            nodes=self._nodes,
            interpreted=self._interpreted,
            generated=getattr(sys.modules.get("torch._inductor.metrics"), "generated_kernel_count", 0),
            on_by_default=[name for name, is_on in switches.items() if is_on],
        )
        for counts in (self._forward, self._backward, self._nodes):
            counts.clear()

    def _watch(self, kind: Any, method: str, interpreted: bool = False) -> None:
        launch = getattr(kind, method)

        def counted(kernel: Any, *arguments: Any, **options: Any) -> Any:
            result = launch(kernel, *arguments, **options)
            if not options.get("warmup"):  # which only compiles it
                counts = self._backward if self._in_backward else self._forward
                counts[f"{kernel.fn.__module__}.{kernel.fn.__name__}"] += 1
                self._interpreted |= interpreted
            return result

        setattr(kind, method, counted)

    def _watch_backward_passes(self) -> None:
        backward = torch.autograd.backward

        def watched(tensors: Any, *arguments: Any, **options: Any) -> None:
            roots = [tensors] if isinstance(tensors, torch.Tensor) else tensors
            self._nodes.update(node.name() for node in graph_of(roots))
            outer, self._in_backward = self._in_backward, True  # reentrant checkpointing nests them
            try:
                backward(tensors, *arguments, **options)
            finally:
                self._in_backward = outer

        torch.autograd.backward = watched
