from __future__ import annotations

import os

import accelerate


def shard_without_gpus() -> None:
    """accelerate shards only beside a GPU backend, so it is told that gloo is one."""
    accelerate.PartialState._prepare_backend = lambda *_, **__: ("gloo", accelerate.DistributedType.MULTI_GPU)
    os.environ["ACCELERATE_BYPASS_DEVICE_MAP"] = "true"  # lets a stack that falls back to DDP run on
