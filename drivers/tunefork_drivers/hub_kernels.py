"""Kernels from the Hugging Face Hub, which only the jobs that are about them may fetch."""

from __future__ import annotations

import contextlib
import functools
import os
import traceback
from typing import Any, Callable

from .job import Job
from .trace import Trace


class _Fetches:
    trace: Trace | None = None  # of the job, if it may fetch


def guard() -> None:
    """Call before the libraries are imported. Not all of their fetches obey USE_HUB_KERNELS.

    bitsandbytes fetches as it is imported on some CPUs, and so do the GPT-Neo and Bark models. transformers
    also does in place of a flash_attn that it cannot use. Each carries on as it would without a network.
    """
    with contextlib.suppress(Exception):  # absent, or so broken that it fetches nothing
        import kernels

        fetch = kernels.get_kernel

        @functools.wraps(fetch)
        def guarded(repo_id: str, *arguments: Any, **options: Any) -> Any:
            # A plugin is the user's own code, and may ask for a kernel by name.
            if not _Fetches.trace and not os.environ.get("TUNEFORK_PLUGIN"):
                raise FileNotFoundError(f"this case runs without Hub kernels, so {repo_id} is not fetched")
            return _recorded(repo_id, lambda: fetch(repo_id, *arguments, **options))

        kernels.get_kernel = guarded


def set_up(job: Job, trace: Trace) -> None:
    if job.hub_kernels == "none":
        return
    import kernels

    _Fetches.trace = trace
    load = kernels.LayerRepository.load
    kernels.LayerRepository.load = lambda layer: _recorded(str(layer), lambda: load(layer))


def loaded() -> dict[str, str]:
    """The names of the kernels that have been loaded, by the name of each one's Python package."""
    import kernels

    return {
        own.module.__name__: getattr(getattr(own, "repo_info", None), "repo_id", own.module.__name__)
        for own in kernels.get_loaded_kernels()
    }


def _recorded(kernel: str, load: Callable[[], Any]) -> Any:
    """transformers swallows some failures, and trains on without the kernel."""
    try:
        return load()
    except Exception as error:
        if _Fetches.trace:
            line = f"{type(error).__name__}: {error}"
            _Fetches.trace.write("unloaded", kernel=kernel, exception=line, traceback=traceback.format_exc())
        raise
