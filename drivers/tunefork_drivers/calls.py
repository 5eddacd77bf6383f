"""Makes a job's calls. records/calls.h describes them, and runners/calls/ decides them."""

from __future__ import annotations

import functools
import importlib
import json
import os
from typing import Any

from . import user_code, versions
from .job import Job
from .trace import Trace


class Calls:
    def __init__(self, job: Job) -> None:
        self._tree = json.loads(job.calls)
        for statements in self._tree["stages"].values():
            for statement in statements:
                versions.respell(statement["value"])
        paths = job.paths
        self.names: dict[str, Any] = {
            **{name: getattr(user_code, name) for name in user_code.__all__},
            "seed": job.seed,
            "checkpoint": paths.checkpoint,
            "tokenizer_folder": paths.tokenizer,
            "restore": paths.restore,
            "output": paths.output,
            "saved": f"{paths.output}/saved",
            "merged": f"{paths.output}/merged",
        }
        os.environ.update(self._tree["variables"])

    def record(self, trace: Trace) -> None:
        trace.write("calls", text=json.dumps(self._tree))

    def has(self, stage: str) -> bool:
        return stage in self._tree["stages"]

    def make(self, *stages: str) -> None:
        for stage in stages:
            for statement in self._tree["stages"].get(stage, ()):
                value = self._evaluate(statement["value"])
                owner, _, name = statement["target"].rpartition(".")
                if owner:
                    setattr(self[owner], name, value)
                elif name:
                    self.names[name] = value

    def __getitem__(self, dotted: str) -> Any:
        """`names` may hold a dotted name whole, in place of the library's own."""
        if dotted in self.names:
            return self.names[dotted]
        first, *rest = dotted.split(".")
        start = self.names[first] if first in self.names else importlib.import_module(first)
        return functools.reduce(getattr, rest, start)

    def _evaluate(self, expression: dict[str, Any]) -> Any:
        if "value" in expression:
            return expression["value"]
        if "name" in expression:
            return self[expression["name"]]
        arguments = [self._evaluate(argument) for argument in expression["arguments"]]
        keywords = {name: self._evaluate(value) for name, value in expression["keywords"].items()}
        return self[expression["call"]](*arguments, **keywords)
