"""Records one group of a kit's cases: chooses each one's devices, and runs the jobs that it needs."""

from __future__ import annotations

import re
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from . import machine
from .devices import Devices
from .kit import Kit
from .ranks import JobTrace
from .traces import Traces


@dataclass
class GroupRecorder:
    kit: Kit
    traces: Traces
    devices: Devices
    facts: dict[str, Any]  # the header of machine.trace
    work: Path
    plugin: Path | None
    timeout: int | None

    def record(self, name: str) -> None:
        group, work = self.kit.group(name), self.work / name
        jobs: dict[str, JobTrace] = {}
        try:
            self.kit.lay_out(group, work)
            cases = [self._record_case(case, jobs, work) for case in group["cases"]]
            self.traces.write(name, jobs, group=name, cases=cases, timeout=self.timeout)
        finally:
            shutil.rmtree(work, ignore_errors=True)

    def _record_case(self, case: dict[str, Any], jobs: dict[str, JobTrace], work: Path) -> dict[str, Any]:
        place = next(filter(self._fits, case["places"]), case["places"][-1])
        sharing = self.devices.sharing if place["shared"] else "none"
        names: dict[str, str] = {}  # of the jobs that ran, by their roles
        for planned in case["jobs"] if self._can_run(case, place) else ():
            after = planned["after"]
            if after and (after not in names or jobs[names[after]].finished != planned["if_finished"]):
                continue
            kind, shared = ("cpu", "none") if planned["on_cpu"] else (place["devices"], sharing)
            launch = kind if shared == "none" else shared
            name = names[planned["role"]] = f"{planned['name']}-{launch}"
            if name not in jobs:
                paths = {
                    key: str(work / path) if path else "" for key, path in planned["job"]["paths"].items()
                }
                job = {**planned["job"], "devices": kind, "sharing": shared, "paths": paths}
                extra = {
                    "TUNEFORK_PLUGIN": str(self.plugin) if self.plugin and planned["takes_plugin"] else "",
                    "TUNEFORK_THREADS": str(max(1, machine.cores() // job["ranks"]) if case["large"] else 1),
                }
                timeout = self.timeout or case["timeout"]
                jobs[name] = self.devices.run(job, planned["launches"][launch], extra, timeout, work)
        return {"id": case["id"], "place": case["places"].index(place), "sharing": sharing, "jobs": names}

    def _fits(self, place: dict[str, Any]) -> bool:
        def release(version: str) -> list[int]:
            return [int(number) for number in re.findall(r"\d+", version)[:2]]

        return (
            len(self.devices.gpus) >= place["gpus"]
            and not (place["shared"] and self.devices.sharing == "none")
            and release(self.facts["stack"]["packages"].get("torch", "99")) >= release(place["least_torch"])
        )

    def _can_run(self, case: dict[str, Any], place: dict[str, Any]) -> bool:
        """Saves the time of jobs that the judge will not ask for. If it does ask, that is an error."""
        room, kind = case["room"], place["devices"]
        copies = case["recipe"]["ranks"] if place["shared"] else 1
        return bool(
            place["possible"]
            and self._fits(place)
            and (kind != "virtual" or (self.facts["compiler"] and not self.facts["rocm"]))
            and (kind != "cuda" or copies * room["gpu_memory"] <= self.facts["gpus"][0]["bytes"])
            and room["memory"] <= self.facts["memory"]
            and room["disk"] <= self.facts["disk"]
            and self.devices.features(kind).issuperset(place["features"])
        )
