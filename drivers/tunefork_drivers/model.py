"""Takes a job's model through its calls, with the plugin's patches and the seeded weights between them."""

from __future__ import annotations

from typing import Any

import torch
from safetensors.torch import load_file

from . import plugin
from .calls import Calls
from .job import WITH_DECODER, Job
from .tensors import Tensors
from .trace import Trace, array


def load_model(calls: Calls, stage: str = "model") -> Any:
    calls.make(stage)
    calls.names["model"] = plugin.patched(calls["model"])
    return calls["model"]


def seeded(job: Job, model: Any) -> Any:
    """Gives it seeded values in whatever the checkpoint did not hold."""
    Tensors(job, model).assign(load_file(job.paths.seeded))
    return model


def inputs_of(job: Job, calls: Calls, rows: list[Any]) -> dict[str, Any]:
    """One batch without its labels, unless a decoder's inputs are made from them."""
    batch = calls["collator"](rows)
    return {name: values for name, values in batch.items() if name != "labels" or job.head in WITH_DECODER}


def write_logits(job: Job, calls: Calls, model: Any, trace: Trace) -> None:
    """Of all the job's rows, as one batch."""
    # A quantised model loads onto the GPU, and any other onto the host.
    device = next(model.parameters()).device
    batch = {name: values.to(device) for name, values in inputs_of(job, calls, calls["rows"]).items()}
    with torch.no_grad():
        trace.write("outputs", {"logits": array(model.eval()(**batch).logits)})
