"""A Job file. records/job.h describes its fields."""

from __future__ import annotations

import json
from pathlib import Path
from types import SimpleNamespace

Job = SimpleNamespace


def read_job(path: str) -> Job:
    job: Job = json.loads(Path(path).read_text(), object_hook=lambda fields: SimpleNamespace(**fields))
    for field, default in (("sdpa_kernel", "unwatched"), ("hub_kernels", "none")):  # stored files lack them
        vars(job).setdefault(field, default)
    return job
