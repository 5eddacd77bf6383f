"""Imports torch over the backend, and so that a CUDA build has only what a CPU build has.

The other shims then find the same torch in both, and a binding that they do not supply is missing, where it
would otherwise call CUDA. Libraries pick their compiled kernels by torch.version.cuda, which becomes None.
"""

from __future__ import annotations

import importlib
import re
import sys
from collections.abc import Sequence
from importlib.machinery import ExtensionFileLoader, ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any

from . import backend

_BINDINGS = "torch._C"
_ONLY_IN_CUDA_BUILDS = re.compile(
    r"_cuda_\w+|_Cuda\w+|_CUDAGraph|_MemPool|_(nccl|gds)_\w+|_(cudart|cudnn|cusparselt|nvtx)"
)
_FLAGS = ("_has_cuda", "_has_cudnn", "_has_cusparselt", "_has_gds", "_has_magma")
_ATTENTION_KERNELS = re.compile(r"_can_use_\w+_attention|_is_flash_attention_available")


def _remove_cuda(bindings: ModuleType) -> None:
    names = vars(bindings)
    for name in list(names):
        if _ONLY_IN_CUDA_BUILDS.fullmatch(name):
            del names[name]
        elif name in _FLAGS:
            names[name] = False
        elif _ATTENTION_KERNELS.fullmatch(name):
            names[name] = lambda *_: False
    vars(importlib.import_module("torch.version"))["cuda"] = None


def import_torch(library: Path) -> None:
    """Steps in when torch has found the libraries that it depends on, and has asked them nothing yet."""

    class Loader(ExtensionFileLoader):
        def create_module(self, spec: ModuleSpec) -> Any:
            backend.load(library)
            return super().create_module(spec)

        def exec_module(self, module: ModuleType) -> None:
            super().exec_module(module)
            if module._has_cuda:
                _remove_cuda(module)

    class Finder:
        def find_spec(
            self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
        ) -> ModuleSpec | None:
            spec = PathFinder.find_spec(name, path) if name == _BINDINGS else None
            if spec is not None and spec.origin is not None:
                spec.loader = Loader(name, spec.origin)
            return spec

    finder = Finder()
    sys.meta_path.insert(0, finder)
    try:
        importlib.import_module("torch")
    finally:
        sys.meta_path.remove(finder)
