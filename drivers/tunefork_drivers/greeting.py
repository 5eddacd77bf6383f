"""What a worker tells the runner about its stack."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import torch

from . import forking


def write(path: str, imported_by_jobs: list[str]) -> bool:
    """Returns whether jobs can be forked from this process."""
    why_not = forking.why_not()

    def describe() -> int:
        from . import probes

        facts = {**probes.survey(), **_gpu_libraries(), "imported_by_jobs": imported_by_jobs}
        Path(path).write_text(json.dumps({**facts, "why_not_forked": why_not}))
        return 0

    # The probes import what has been left to the jobs.
    if (forking.in_a_child(describe) if forking.on_real_gpus() else describe()) != 0:
        raise ChildProcessError("asking the stack what it offers failed")
    return not why_not


def _gpu_libraries() -> dict[str, Any]:
    if not forking.on_real_gpus():
        return {"cuda": "", "nccl": ""}
    has_nccl = torch.distributed.is_available() and torch.distributed.is_nccl_available()
    return {
        "cuda": f"none, but ROCm {torch.version.hip}" if torch.version.hip else str(torch.version.cuda),
        "nccl": ".".join(map(str, torch.cuda.nccl.version())) if has_nccl else "none",
    }
