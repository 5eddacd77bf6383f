"""Writes the files that engine/kit/traces.cpp reads: a line of JSON, the ranks' bytes, and a checksum."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .kit import PIECE, sha256_of
from .ranks import JobTrace

CHECKSUM_BYTES = 64


class Traces:
    def __init__(self, folder: Path, work: Path, kit_id: str) -> None:
        self.folder = folder
        self._work = work
        self.stamp = {"kit": kit_id, "recording": os.urandom(16).hex()}

    def header(self, name: str) -> dict[str, Any] | None:
        """None if the file is missing or damaged."""
        path = self.folder / f"{name}.trace"
        if not path.is_file():
            return None
        with path.open("rb") as file:
            if sha256_of(file, path.stat().st_size - CHECKSUM_BYTES).encode() != file.read():
                return None
            file.seek(0)
            header: dict[str, Any] = json.loads(file.readline())
        return header

    def is_done(self, name: str, timeout: int | None) -> bool:
        header = self.header(name)
        if not header or not self.stamp.items() <= header.items() or header["killed"]:
            return False
        has_hung = any(rank["stopped_as"] == "hung" for job in header["jobs"] for rank in job["ranks"])
        return not has_hung or header["timeout"] == timeout

    def write(self, name: str, jobs: Mapping[str, JobTrace], **facts: Any) -> None:
        """The file appears whole or not at all."""
        listed = [{"name": job_name, **job.summary()} for job_name, job in jobs.items()]
        killed = any(job.was_killed for job in jobs.values())
        header = json.dumps({"schema": 1, **self.stamp, **facts, "killed": killed, "jobs": listed}) + "\n"
        digest = hashlib.sha256(header.encode())
        partial = self._work / f"{name}.partial"
        with partial.open("wb") as file:
            file.write(header.encode())
            for path in (rank.events for job in jobs.values() for rank in job.ranks):
                with path.open("rb") as events:
                    while piece := events.read(PIECE):
                        digest.update(piece)
                        file.write(piece)
            file.write(digest.hexdigest().encode())
        partial.replace(self.folder / f"{name}.trace")
