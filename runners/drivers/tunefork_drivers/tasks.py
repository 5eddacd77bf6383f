"""Carries out a Job's task."""

from __future__ import annotations

import torch

from . import (
    data,
    devices,
    fabric,
    gpu_check,
    hub_kernels,
    own_model,
    plain_loop,
    plugin,
    sdpa_kernels,
    sft,
    tiny_model,
    trainer,
)
from .job import Job
from .meeting import meeting
from .model import load_base
from .tensors import Tensors
from .trace import Trace, array


def reload(job: Job, trace: Trace) -> None:
    """Loads what an earlier job saved, and scores the rows."""
    trace.phase("reloading")
    if job.adapter.method == "full":
        model = load_base(job, job.paths.restore)
    else:
        import peft

        model = peft.PeftModel.from_pretrained(load_base(job, job.paths.checkpoint), job.paths.restore)
    trace.write("final", Tensors(job, model).weights(frozen_too=True))
    if job.sequel == "merge":
        model.merge_and_unload().save_pretrained(f"{job.paths.output}/merged")
        model = load_base(job, f"{job.paths.output}/merged")
    batch = data.Collator(job)(data.rows_of(job, job.data))
    # A quantised model loads onto the GPU, and any other onto the host.
    device = next(model.parameters()).device
    batch = {name: values.to(device) for name, values in batch.items() if name != "labels"}
    with torch.no_grad():
        trace.write("outputs", {"logits": array(model.eval()(**batch).logits)})


def download(job: Job, trace: Trace) -> None:
    from huggingface_hub import snapshot_download

    trace.write(
        "downloaded", folder=snapshot_download(job.shape.hub_id, allow_patterns=["model*.safetensors*"])
    )


def run(job: Job, trace: Trace) -> None:
    driver = plain_loop if job.driver == "accelerate" else trainer
    task = {
        "train": sft.train if job.driver == "trl" else driver.train,
        "evaluate": driver.evaluate,
        "predict": driver.evaluate,
        "reload": reload,
        "download": download,
        "copy": fabric.copy,
        "collect": fabric.collect,
        "check_gpus": gpu_check.check,
        "instantiate": tiny_model.instantiate,
        "place": tiny_model.place,
        "consult": own_model.consult,
    }[job.task]
    with meeting(), sdpa_kernels.asked_for(job):
        trace.phase("loading")
        devices.set_up(job)
        hub_kernels.set_up(job, trace)
        if job.shape.architecture == "other" and job.task != "instantiate":
            tiny_model.fit(job)
        plugin.load()
        task(job, trace)
        trace.write("finished")
