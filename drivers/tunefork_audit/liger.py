"""Lets Liger's kernels run where they can: on a GPU, or in Triton's interpreter if the steps are small."""

from __future__ import annotations

import importlib.util
from typing import Any

from . import gpus, record

MOST_INTERPRETED_TOKENS = 1024  # of a step on one rank. Each takes about 50 ms.


def can_run() -> bool:
    return not gpus.has_none() and all(map(importlib.util.find_spec, ("liger_kernel", "triton")))


def switch_off(arguments: Any, why: str) -> None:
    record.changed("Liger's kernels", f"the model's own layers ran, since {why}")
    arguments.use_liger_kernel = False


def decide(arguments: Any, rows: Any) -> None:
    """Call before Trainer is built."""
    if record.facts["devices"] == "cuda":
        return
    count = arguments.per_device_train_batch_size * arguments.gradient_accumulation_steps
    first = [rows[index] for index in range(min(count, len(rows)))] if hasattr(rows, "__len__") else []
    lengths = [len(row["input_ids"]) for row in first if hasattr(row, "keys") and "input_ids" in row]
    if lengths and count * max(lengths) <= MOST_INTERPRETED_TOKENS:
        record.changed("Liger's kernels on a GPU", "their source ran in Triton's interpreter")
    else:
        switch_off(
            arguments,
            f"a step may have more than the {MOST_INTERPRETED_TOKENS:,} tokens that are interpreted",
        )
