"""Keeps the libraries from fetching or building CUDA kernels of their own, which could not run here."""

from __future__ import annotations

import contextlib
import functools
import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType
from typing import Any
from unittest import mock

import torch

# Importing it asks every op builder whether it could compile. Beside a GPU, some then insist on nvcc.
_DEEPSPEED_SURVEY = "deepspeed.git_version_info"
# Importing it picks a compiled library. Beside a GPU, older releases insist on a version of CUDA.
_BITSANDBYTES_SURVEY = "bitsandbytes.cextension"
_BITSANDBYTES_OPTIMIZERS = "bitsandbytes.optim.optimizer"


class _LoaderWithoutGpus(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        with contextlib.ExitStack() as patches:
            if self.name == _DEEPSPEED_SURVEY:
                from torch.utils import cpp_extension

                # DeepSpeed 0.15.0 looks under CUDA_HOME even so, and a CPU build of torch never finds one.
                patches.enter_context(mock.patch.object(cpp_extension, "CUDA_HOME", os.devnull))
            patches.enter_context(mock.patch.object(torch.cuda, "is_available", lambda: False))
            super().exec_module(module)


class _Finder:
    def __init__(self, loader: type[SourceFileLoader], *names: str) -> None:
        self._loader, self._names = loader, names

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name in self._names else None
        if spec is not None and spec.origin is not None:
            spec.loader = self._loader(name, spec.origin)
        return spec


def _on_the_cpu(update: Any, *arguments: Any, **options: Any) -> None:
    """Its kernels write their results into their arguments."""
    copies = {id(own): (own, own.cpu()) for own in (*arguments, *options.values()) if torch.is_tensor(own)}

    def moved(own: Any) -> Any:
        return copies[id(own)][1] if id(own) in copies else own

    update(*map(moved, arguments), **{key: moved(own) for key, own in options.items()})
    for own, copy in copies.values():
        own.copy_(copy)


class _OptimizersOnTheCpu(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        for name in ("optimizer_update_32bit", "optimizer_update_8bit_blockwise"):
            setattr(module.F, name, functools.partial(_on_the_cpu, getattr(module.F, name)))
        # Nothing is paged.
        module.Optimizer8bit.get_state_buffer = lambda _, like, dtype: torch.zeros_like(like, dtype=dtype)


def hide_gpus_from_deepspeed_survey() -> None:
    """Also for real GPUs, where the survey would start CUDA, and most machines have no nvcc."""
    sys.meta_path.insert(0, _Finder(_LoaderWithoutGpus, _DEEPSPEED_SURVEY))


def patch() -> None:
    # On finding a GPU, recent transformers downloads kernels from the Hub by default.
    os.environ["USE_HUB_KERNELS"] = "NO"
    hide_gpus_from_deepspeed_survey()
    sys.meta_path.insert(0, _Finder(_LoaderWithoutGpus, _BITSANDBYTES_SURVEY))
    sys.meta_path.insert(0, _Finder(_OptimizersOnTheCpu, _BITSANDBYTES_OPTIMIZERS))
