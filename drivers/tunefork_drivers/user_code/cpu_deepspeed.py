from __future__ import annotations

import collections
import os


def run_deepspeed_uncompiled() -> None:
    """Its shared-memory all-reduce would be compiled on first use. gloo's does the same sums."""
    from deepspeed import ops

    # Newer releases take seconds to find out which operators they could compile.
    vars(ops).setdefault("__compatible_ops__", collections.defaultdict(bool))["deepspeed_shm_comm"] = False
    os.environ["LOCAL_SIZE"] = os.environ["LOCAL_WORLD_SIZE"]
