"""Finds out with torch alone whether the real GPUs work, so that no stack is blamed for a machine."""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import Any

import torch
import torch.distributed as distributed

from .job import Job
from .trace import Trace

# What torch says on a machine that simply has none.
NO_GPUS = (
    "Found no NVIDIA driver",
    "No CUDA GPUs are available",
    "No HIP GPUs are available",
    "not compiled",
)


def write_survey(file: Path) -> None:
    """The "gpus" that torch sees. "absence" is why there are none, and "fault" why they cannot be used."""
    found: dict[str, Any] = {"gpus": [], "absence": "", "fault": ""}
    file.write_text(json.dumps({**found, "fault": "asking torch for them crashes or hangs"}))
    try:
        torch.cuda.init()
        for index in range(torch.cuda.device_count()):
            _run_kernels(torch.device("cuda", index))
            gpu = torch.cuda.get_device_properties(index)
            found["gpus"].append(
                {"name": gpu.name, "bytes": gpu.total_memory, "capability": float(f"{gpu.major}.{gpu.minor}")}
            )
    except Exception as error:
        absent = any(words in str(error) for words in NO_GPUS)
        found["absence" if absent else "fault"] = f"{type(error).__name__}: {error}"
    file.write_text(json.dumps(found))


def check(job: Job, trace: Trace) -> None:
    device = torch.device("cuda", int(os.environ.get("LOCAL_RANK", "0")))
    trace.phase("running one small kernel")
    torch.cuda.set_device(device)
    _run_kernels(device)
    if job.ranks > 1:
        trace.phase("running small collectives")
        distributed.init_process_group("nccl")
        _run_collectives(device)


def _expect(what: str, got: torch.Tensor, right: torch.Tensor) -> None:
    if not torch.equal(got.cpu(), right):
        raise RuntimeError(f"{what} gives wrong numbers on {got.device}")


def _run_kernels(device: torch.device) -> None:
    """One of cuBLAS's and one of torch's own. The numbers are small integers, exact even in TF32."""
    numbers = (torch.arange(64 * 64) % 5).float().view(64, 64)
    moved = numbers.to(device)
    _expect("a product of matrices", moved @ moved + 1, numbers @ numbers + 1)


def _run_collectives(device: torch.device) -> None:
    """Those that DDP, FSDP and ZeRO rest on."""
    rank, ranks = distributed.get_rank(), distributed.get_world_size()
    everyone = torch.arange(ranks * ranks * 8).float().view(ranks, -1)

    def own() -> torch.Tensor:
        return everyone[rank].to(device)

    distributed.all_reduce(summed := own())
    _expect("all_reduce", summed, everyone.sum(0))
    distributed.broadcast(received := own(), 0)
    _expect("broadcast", received, everyone[0])
    distributed.all_gather_into_tensor(gathered := own().repeat(ranks), own())
    _expect("all_gather", gathered, everyone.flatten())
    distributed.reduce_scatter_tensor(part := own().new_zeros(8), own())
    _expect("reduce_scatter", part, everyone.sum(0).chunk(ranks)[rank])
