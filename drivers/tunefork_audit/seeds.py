"""A program without a seed draws the same numbers in a second run. Its ranks still draw different ones."""

from __future__ import annotations

import os
import random
import zlib
from pathlib import Path
from typing import Any

from .patching import after_import

_command = Path("/proc/self/cmdline").read_bytes()
# Only their pipes tell apart the ranks that multiprocessing spawns.
SEED = zlib.crc32(_command if b"--multiprocessing-fork" in _command else os.environb.get(b"RANK", b"0"))

random.seed(SEED)


@after_import("numpy.random")
def _seed_numpy(module: Any) -> None:
    module.seed(SEED)


@after_import("torch")
def _seed_torch(torch: Any) -> None:
    torch.manual_seed(SEED)
