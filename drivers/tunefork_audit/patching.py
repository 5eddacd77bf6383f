"""Patches a library as the program imports it."""

from __future__ import annotations

import collections
import functools
import importlib.abc
import inspect
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, Callable

Patch = Callable[[Any], None]
Wrapper = Callable[..., Any]

_patches: dict[str, list[Patch]] = collections.defaultdict(list)
_importers: dict[str, Callable[[], ModuleType]] = {}


def after_import(*names: str) -> Callable[[Patch], Patch]:
    def register(patch: Patch) -> Patch:
        for name in names:
            _patches[name].append(patch)
        return patch

    return register


def import_with(name: str, importer: Callable[[], ModuleType]) -> None:
    """`importer` does the module's first import, and its patches follow."""
    _importers[name] = importer


def around(owner: Any, *names: str) -> Callable[[Wrapper], Wrapper]:
    """Replaces each function by `wrapper(function, ...)`. A name that this release lacks is passed over."""

    def install(wrapper: Wrapper) -> Wrapper:
        for name in names:
            if (original := inspect.getattr_static(owner, name, None)) is not None:
                setattr(owner, name, _wrapped(original, wrapper))
        return wrapper

    return install


def _wrapped(original: Any, wrapper: Wrapper) -> Any:
    if isinstance(original, (classmethod, staticmethod)):
        return type(original)(_wrapped(original.__func__, wrapper))

    @functools.wraps(original)
    def wrapped(*arguments: Any, **options: Any) -> Any:
        return wrapper(original, *arguments, **options)

    return wrapped


class _WithImporter(importlib.abc.Loader):
    def create_module(self, spec: ModuleSpec) -> ModuleType:
        self._patches = _patches.pop(spec.name, [])
        module = _importers.pop(spec.name)()
        self._spec = module.__spec__
        return module

    def exec_module(self, module: ModuleType) -> None:
        module.__spec__ = self._spec
        for patch in self._patches:
            patch(module)


class _Finder:
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in _patches:
            return None
        others = (finder.find_spec(name, path, target) for finder in sys.meta_path if finder is not self)
        spec = next(filter(None, others), None)
        if spec is None or spec.loader is None:
            return spec
        if name in _importers:
            spec.loader = _WithImporter()
            return spec

        def execute_and_patch(module: ModuleType, execute: Any = spec.loader.exec_module) -> None:
            execute(module)
            for patch in _patches[name]:
                patch(module)

        vars(spec.loader)["exec_module"] = execute_and_patch
        return spec


sys.meta_path.insert(0, _Finder())
