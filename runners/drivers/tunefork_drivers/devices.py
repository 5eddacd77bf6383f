"""Gives a job its devices. The shims here touch device detection alone; docs/devices.md lists them."""

from __future__ import annotations

import os
from typing import Any

import torch

from . import forking, versions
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
        if getattr(job, "sharing", "none") == "gloo":
            from virtual_gpus import collectives

            collectives.patch()
        if job.precision != "tf32":
            torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = False
    else:
        # Older releases would call it "cpu:0", which torch cannot load a checkpoint to.
        os.environ["ACCELERATE_TORCH_DEVICE"] = "cpu"
        if _is_sharded(job):
            _pose_as_gpu_ranks()
    if job.layout.strategy.startswith("zero") and job.devices != "cuda":
        # Its shared-memory all-reduce would be compiled on first use; gloo's does the same sums.
        versions.deepspeed_operators()["deepspeed_shm_comm"] = False
        os.environ["LOCAL_SIZE"] = os.environ["LOCAL_WORLD_SIZE"]


def uses_cpu_flag(job: Job) -> bool:
    """With `use_cpu`, a request for FSDP would run as DDP, and in older releases one for DeepSpeed too."""
    return bool(job.devices == "cpu" and not _is_sharded(job))


def _is_sharded(job: Job) -> bool:
    return bool(job.layout.strategy.startswith(("fsdp", "zero")))


def own_device(job: Job) -> torch.device:
    return torch.device("cpu" if job.devices == "cpu" else f"cuda:{os.environ.get('LOCAL_RANK', 0)}")


def _pose_as_gpu_ranks() -> None:
    from accelerate import DistributedType, PartialState
    from torch.distributed.fsdp import FullyShardedDataParallel
    from virtual_gpus.collectives import supply_average

    supply_average()
    # Lets a stack that falls back to DDP run on, so that the judge can say what it did.
    os.environ["ACCELERATE_BYPASS_DEVICE_MAP"] = "true"
    PartialState._prepare_backend = lambda *_, **__: ("gloo", DistributedType.MULTI_GPU)

    # Offloading to the device that already holds a tensor frees the only copy of it.
    set_type = FullyShardedDataParallel.set_state_dict_type

    def without_offload(module: Any, kind: Any, *configs: Any, **named: Any) -> Any:
        for config in (*configs, *named.values()):
            if config is not None:
                config.offload_to_cpu = False
        return set_type(module, kind, *configs, **named)

    FullyShardedDataParallel.set_state_dict_type = staticmethod(without_offload)
