"""Runs the ranks of one job, and notes how each ended. runners/ranks/endings.cpp says what that means."""

from __future__ import annotations

import json
import os
import signal
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tunefork_drivers.trace import has_finished

from .errors import CannotRecord
from .workers import Worker, wait_for_any

GRACE = 5  # for the others once a rank has failed, as under torchrun
TIME_TO_STOP = 20


@dataclass
class Rank:
    events: Path
    status: int = 0
    log: str = ""
    stopped_as: str = ""  # "hung" or "stopped", if it was told to stop


@dataclass
class JobTrace:
    ranks: list[Rank]
    order: list[int]  # in which they ended
    seconds: float

    @property
    def finished(self) -> bool:
        return all(has_finished(rank.events) for rank in self.ranks)

    @property
    def was_killed(self) -> bool:
        """From outside, as by a scheduler or for want of memory."""
        signals = {os.WTERMSIG(rank.status) for rank in self.ranks if not rank.stopped_as}
        return bool(signals & {signal.SIGKILL, signal.SIGTERM, signal.SIGINT, signal.SIGHUP})

    def summary(self) -> dict[str, Any]:
        ranks = [
            {"status": r.status, "log": r.log, "stopped_as": r.stopped_as, "bytes": r.events.stat().st_size}
            for r in self.ranks
        ]
        return {"ranks": ranks, "order": self.order, "seconds": round(self.seconds, 3)}


def run_ranks(
    job: dict[str, Any], workers: list[Worker], environments: list[dict[str, str]], timeout: float, work: Path
) -> JobTrace:
    folder = Path(tempfile.mkdtemp(dir=work))
    (folder / "job.json").write_text(json.dumps(job))
    ranks = [Rank(folder / str(index)) for index in range(len(workers))]
    start = time.monotonic()
    for worker, rank, environment in zip(workers, ranks, environments):
        rank.events.touch()
        worker.send({"job": str(folder / "job.json"), "events": str(rank.events), "environment": environment})

    running, order = list(workers), []
    deadline, has_failed, stopped_as = start + timeout, False, ""
    while running:
        for worker in wait_for_any(running):
            running.remove(worker)
            order.append(workers.index(worker))
            rank, answer = ranks[order[-1]], worker.receive()
            rank.status, rank.log, rank.stopped_as = answer["status"], answer["log"], stopped_as
            if not stopped_as and not has_finished(rank.events):
                deadline, has_failed = min(deadline, time.monotonic() + GRACE), True
        if running and time.monotonic() > deadline:
            if stopped_as:
                raise CannotRecord(
                    f"a rank still runs {TIME_TO_STOP} s after it was killed; check nvidia-smi"
                )
            deadline, stopped_as = time.monotonic() + TIME_TO_STOP, "stopped" if has_failed else "hung"
            for worker in running:
                worker.send({})
    return JobTrace(ranks, order, time.monotonic() - start)
