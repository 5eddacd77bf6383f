"""Runs a kit's jobs on each kind of device, as runners/runner.cpp does for `tunefork run`."""

from __future__ import annotations

import contextlib
import json
import subprocess
import sys
import threading
from pathlib import Path
from typing import Any

from .errors import CannotRecord
from .gpus import Gpus
from .kit import Kit
from .ranks import JobTrace, run_ranks
from .traces import Traces
from .workers import DidNotStart, Workers

MOST_JOBS_ON_A_GPU = 6


class BrokenGpus(CannotRecord):
    def __init__(self, evidence: str) -> None:
        super().__init__(f"this machine's GPUs do not work with plain torch:\n{evidence[-2000:]}")


class Devices:
    """Any number of threads may use it."""

    def __init__(
        self,
        kit: Kit,
        traces: Traces,
        environment: dict[str, str],
        compiler: str,
        gpus: int,
        work: Path,
        most: int,
    ) -> None:
        self._kit, self._traces, self._environment = kit, traces, environment
        self._compiler, self._work, self._most = compiler, work, most
        self.gpus = Gpus(gpus)
        self.sharing = "none"
        self._checks: dict[str, JobTrace] = {}
        self._workers: dict[str, Workers] = {}
        self._features: dict[str, set[str] | CannotRecord] = {}
        self._starting = {kind: threading.Lock() for kind in kit.contents["environments"]}
        self._checking = threading.Lock()

    def features(self, kind: str) -> set[str]:
        """What the stack offers on these devices. The first call imports it."""
        with self._starting[kind]:
            if kind not in self._features:
                try:
                    self._features[kind] = self._start(kind)
                except CannotRecord as error:
                    self._features[kind] = error
        if isinstance(found := self._features[kind], CannotRecord):
            raise found
        return found

    def _start(self, kind: str) -> set[str]:
        environment = {**self._environment, **self._kit.contents["environments"][kind]}
        if kind == "virtual":
            environment["TUNEFORK_VIRTUAL_GPUS"] = self._compile_virtual_gpus()
        print(f"Importing the stack for {kind} ranks", file=sys.stderr)
        self._workers[kind] = Workers(environment, self._work, self._most)
        try:
            with self._workers[kind].taken(1) as (worker,):
                greeting = worker.await_greeting()
        except DidNotStart as error:
            self._traces.write(f"stack-{kind}", {}, greeting="", output=str(error))
            raise CannotRecord(f"the stack does not import:\n{str(error)[-2000:]}") from error
        self._traces.write(f"stack-{kind}", {}, greeting=greeting, output="")
        return set(json.loads(greeting)["features"])

    def _compile_virtual_gpus(self) -> str:
        print("Compiling the virtual GPUs for this torch", file=sys.stderr)
        script = self._kit.folder / "drivers/virtual/build.py"
        command = [sys.executable, str(script), self._compiler, str(self._work)]
        built = subprocess.run(
            command, env=self._environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        )
        if built.returncode != 0:
            raise CannotRecord(f"the virtual GPUs do not compile:\n{built.stdout.decode(errors='replace')}")
        return str(self._work / "libvirtual_gpus.so")

    def check_gpus(self) -> None:
        """Also finds how ranks can share one. Call it before any job."""
        self.features("cuda")
        self._require_working_gpus("first")
        for sharing in ("nccl", "gloo"):
            if self._check(sharing, self._kit.contents["sharing_checks"][sharing]).finished:
                self.sharing, self.gpus.most_jobs = sharing, MOST_JOBS_ON_A_GPU
                return

    def _require_working_gpus(self, name: str) -> None:
        checks = self._kit.contents["gpu_checks"]  # for 1 GPU, for 2, and so on
        trace = self._check(name, checks[min(len(self.gpus), len(checks)) - 1])
        if not trace.finished:
            raise BrokenGpus(trace.ranks[trace.order[0]].log or "a small kernel or collective hangs")

    def _check(self, name: str, check: dict[str, Any]) -> JobTrace:
        with self._checking:
            if name not in self._checks or self._checks[name].finished:
                self._checks[name] = self._run(
                    check["job"], check["launch"], {}, check["timeout"], self._work
                )
                self._traces.write("gpus", self._checks)
            return self._checks[name]

    def run(
        self, job: dict[str, Any], launch: dict[str, Any], extra: dict[str, str], timeout: float, work: Path
    ) -> JobTrace:
        """`launch` has the job's calls, the number of real GPUs, and each rank's variables."""
        self.features(job["devices"])
        trace = self._run(job, launch, extra, timeout, work)
        if job["devices"] == "cuda" and not trace.finished:
            self._require_working_gpus("again")
        return trace

    def _run(
        self, job: dict[str, Any], launch: dict[str, Any], extra: dict[str, str], timeout: float, work: Path
    ) -> JobTrace:
        with contextlib.ExitStack() as held:
            workers = held.enter_context(self._workers[job["devices"]].taken(len(launch["ranks"])))
            gpus = held.enter_context(self.gpus.taken(launch["gpus"])) if launch["gpus"] else []
            environments = [
                {**extra, **{name: text.format(*gpus, port=workers[0].port) for name, text in own.items()}}
                for own in launch["ranks"]
            ]
            return run_ranks({**job, "calls": launch["calls"]}, workers, environments, timeout, work)

    def release(self) -> None:
        for workers in self._workers.values():
            workers.end()
