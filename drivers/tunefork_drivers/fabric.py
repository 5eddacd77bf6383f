"""Moves known numbers between devices and reports what arrived. The judge knows what should have."""

from __future__ import annotations

import itertools
import os

import torch
import torch.distributed as distributed

from . import devices
from .job import Job
from .trace import Trace, dtype_name

SIZES = (1, 1021, 262147)
PERIOD = 31  # sums of up to 8 ranks' numbers stay below 256, and so are exact in bfloat16


def _numbers(sender: int, count: int, dtype: torch.dtype, device: torch.device) -> torch.Tensor:
    return ((torch.arange(count) + 7 * sender) % PERIOD + 1).to(dtype).to(device)


def _report(trace: Trace, source: int, target: int, arrived: torch.Tensor) -> None:
    values = arrived.cpu().double()
    trace.write(
        "delivery",
        source=source,
        target=target,
        dtype=dtype_name(arrived.dtype),
        elements=values.numel(),
        sum=values.sum().item(),
        weighted_sum=(values * torch.arange(1, values.numel() + 1)).sum().item(),
    )


def copy(job: Job, trace: Trace) -> None:
    trace.phase("copying")
    pairs = itertools.permutations(range(job.layout.devices), 2)
    for (source, target), count, dtype in itertools.product(
        pairs, SIZES, (torch.float32, torch.bfloat16, torch.int64)
    ):
        sent = _numbers(source, count, dtype, torch.device("cuda", source))
        _report(trace, source, target, sent.to(torch.device("cuda", target)))


def collect(job: Job, trace: Trace) -> None:
    trace.phase("collecting")
    device = devices.own_device(job)
    if device.type == "cuda":
        torch.cuda.set_device(device)
    distributed.init_process_group("gloo" if job.devices == "cpu" else "nccl")
    rank, ranks = int(os.environ["RANK"]), job.ranks
    for count, dtype in itertools.product(SIZES, (torch.float32, torch.bfloat16, torch.int64)):
        own = _numbers(rank, count, dtype, device)
        if job.collective == "all_reduce":
            distributed.all_reduce(own)
            _report(trace, -1, rank, own)
        elif job.collective == "reduce_scatter":
            distributed.reduce_scatter_tensor(own, _numbers(rank, count * ranks, dtype, device))
            _report(trace, -1, rank, own)
        elif job.collective == "all_gather":
            gathered = own.new_zeros(count * ranks)
            distributed.all_gather_into_tensor(gathered, own)
            for source, part in enumerate(gathered.chunk(ranks)):
                _report(trace, source, rank, part)
        elif job.collective == "all_to_all":
            gathered = own.new_zeros(count * ranks)
            distributed.all_to_all_single(gathered, _numbers(rank, count * ranks, dtype, device))
            for source, part in enumerate(gathered.chunk(ranks)):
                _report(trace, source, rank, part)
        elif job.collective == "send_receive":
            for distance in range(1, ranks):
                source, received = (rank - distance) % ranks, torch.zeros_like(own)
                sending = distributed.P2POp(distributed.isend, own, (rank + distance) % ranks)
                receiving = distributed.P2POp(distributed.irecv, received, source)
                for request in distributed.batch_isend_irecv([sending, receiving]):
                    request.wait()
                _report(trace, source, rank, received)
        else:
            for source in range(ranks):
                received = own.clone()
                distributed.broadcast(received, source)
                _report(trace, source, rank, received)
