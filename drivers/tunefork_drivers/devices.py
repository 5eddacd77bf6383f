"""Gives a job its devices."""

from __future__ import annotations

import os

import torch

from . import forking
from .job import Job


def set_up(job: Job) -> None:
    torch.set_num_threads(int(os.environ.get("TUNEFORK_THREADS", "1")))
    if job.devices == "virtual":
        import virtual_gpus

        virtual_gpus.set_device_count(int(os.environ.get("TUNEFORK_DEVICE_COUNT", job.layout.devices)))
        if job.fault:
            virtual_gpus.corrupt(job.fault.source, job.fault.target, job.fault.corruption)
    elif job.devices == "cuda":
        forking.forget_device_count()
        if job.sharing == "gloo":
            from virtual_gpus import collectives

            collectives.patch()
    elif job.layout.strategy.startswith(("fsdp", "zero")):
        from virtual_gpus import collectives

        collectives.supply_average()
    if job.layout.strategy == "zero3" and (job.devices != "cuda" or job.sharing == "gloo"):
        from virtual_gpus import collectives

        collectives.keep_gathers_in_order()


def own_device(job: Job) -> torch.device:
    return torch.device("cpu" if job.devices == "cpu" else f"cuda:{os.environ.get('LOCAL_RANK', 0)}")
