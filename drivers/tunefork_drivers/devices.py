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
    if job.layout.strategy.startswith(("fsdp", "zero")) and (job.devices != "cuda" or job.sharing == "gloo"):
        _supply_what_nccl_has(job)


def _supply_what_nccl_has(job: Job) -> None:
    from virtual_gpus import collectives

    if job.devices == "cpu":  # the others have it already
        collectives.supply_average()
    if job.layout.strategy == "zero3":
        collectives.keep_gathers_in_order()
    if job.layout.division.context > 1:
        collectives.supply_all_to_all()


def own_device(job: Job) -> torch.device:
    return torch.device("cpu" if job.devices == "cpu" else f"cuda:{os.environ.get('LOCAL_RANK', 0)}")
