"""Carries out a Job's task."""

from __future__ import annotations

import contextlib

from . import devices, fabric, gpu_check, hub_kernels, own_model, plugin, tiny_model, training
from .calls import Calls
from .job import Job
from .meeting import meeting
from .model import load_model, write_logits
from .tensors import Tensors
from .trace import Trace


def reload(job: Job, calls: Calls, trace: Trace) -> None:
    """Loads what an earlier job saved, and scores the rows."""
    trace.phase("reloading")
    load_model(calls)
    calls.make("adapter")
    trace.write("final", Tensors(job, calls["model"]).weights(frozen_too=True))
    model = load_model(calls, "merge") if calls.has("merge") else calls["model"]
    write_logits(job, calls, model, trace)


def download(job: Job, trace: Trace) -> None:
    from huggingface_hub import snapshot_download

    trace.write(
        "downloaded", folder=snapshot_download(job.shape.hub_id, allow_patterns=["model*.safetensors*"])
    )


WITH_A_MODEL = {
    "train": training.train,
    "evaluate": training.evaluate,
    "predict": training.evaluate,
    "reload": reload,
    "instantiate": tiny_model.instantiate,
    "place": tiny_model.place,
    "consult": own_model.consult,
}
WITHOUT_A_MODEL = {
    "download": download,
    "copy": fabric.copy,
    "collect": fabric.collect,
    "check_gpus": gpu_check.check,
}


def run(job: Job, trace: Trace) -> None:
    calls = Calls(job)
    calls.record(trace)
    calls.make("kernel")
    with meeting(), calls.names.get("kernel", contextlib.nullcontext()):
        trace.phase("loading")
        devices.set_up(job)
        calls.make("devices")
        hub_kernels.set_up(job, trace)
        if job.shape.architecture == "other":
            calls.names.update(tiny_model.facts_of(job))
        plugin.load()
        if job.task in WITHOUT_A_MODEL:
            WITHOUT_A_MODEL[job.task](job, trace)
        else:
            calls.make("data")
            WITH_A_MODEL[job.task](job, calls, trace)
        trace.write("finished")
