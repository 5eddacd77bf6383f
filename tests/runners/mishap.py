"""The end of a plugin whose start defines mishap(): rank 1 calls that before its first backward pass."""

import os
from pathlib import Path

from accelerate import Accelerator


def ancestor(name):
    """The nearest process above this one that has the name."""
    process = os.getppid()
    while Path(f"/proc/{process}/comm").read_text().strip() != name:
        process = int(Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()[1])
        assert process > 1
    return process


backward = Accelerator.backward


def backward_after_mishap(*arguments):
    if os.environ["RANK"] == "1":
        globals()["mishap"]()
    backward(*arguments)


Accelerator.backward = backward_after_mishap
