"""Takes a job's model through its calls, with the plugin's patches and the seeded weights between them."""

from __future__ import annotations

from typing import Any

from safetensors.torch import load_file

from . import plugin
from .calls import Calls
from .job import Job
from .tensors import Tensors


def load_model(calls: Calls, stage: str = "model") -> Any:
    calls.make(stage)
    calls.names["model"] = plugin.patched(calls["model"])
    return calls["model"]


def seeded(job: Job, model: Any) -> Any:
    """Gives it seeded values in whatever the checkpoint did not hold."""
    Tensors(job, model).assign(load_file(job.paths.seeded))
    return model
