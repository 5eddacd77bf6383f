"""The job's rows as a data set, and their collator."""

from __future__ import annotations

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch

from .job import Job

IGNORED = -100
BATCHES = "batches.jsonl"  # in a job's output folder
Row = dict[str, Any]


class Stream(torch.utils.data.IterableDataset):
    def __init__(self, rows: list[Row]) -> None:
        self.rows = rows

    def __iter__(self) -> Iterator[Row]:
        return iter(self.rows)


def rows_of(job: Job, data: list[Any]) -> list[Row]:
    rows = []
    for row in data:
        labels = row.labels or (int(row.target[0]) if job.head == "single_label" else row.target)
        positions = {"position_ids": row.positions} if row.positions else {}
        rows.append({"input_ids": row.tokens, "labels": labels, **positions})
    return rows


def dataset(job: Job) -> Any:
    rows = rows_of(job, job.data)
    return Stream(rows) if job.loader.iterable else rows


def note_batch(job: Job, rows: list[list[int]]) -> None:
    """For the second oracle, which may be asked to run the same rows in the same order."""
    if job.shape.architecture == "other" and job.batch > 1:
        Path(job.paths.output).mkdir(parents=True, exist_ok=True)
        with Path(job.paths.output, BATCHES).open("a") as file:
            file.write(f"{json.dumps(rows)}\n")


class Collator:
    def __init__(self, job: Job) -> None:
        self.job = job
        # Learned positions are absolute, and transformers leaves them to the caller.
        shape = job.shape
        takes_them = shape.takes_positions if shape.architecture == "other" else not shape.rotary_base
        self.positions = job.padding == "left" and takes_them

    def __call__(self, rows: list[Row]) -> dict[str, torch.Tensor]:
        job = self.job
        if job.loader.draws:
            torch.rand(1)
        width = job.loader.pad_to or max(len(row["input_ids"]) for row in rows)

        def padded(lists: list[list[int]], filler: int) -> torch.Tensor:
            gaps = [[filler] * (width - len(values)) for values in lists]
            left = job.padding == "left"
            return torch.tensor([gap + own if left else own + gap for own, gap in zip(lists, gaps)])

        tokens = [row["input_ids"] for row in rows]
        batch = {"input_ids": padded(tokens, job.pad_id or 0)}
        if "labels" in rows[0]:  # Trainer drops a column that the model's signature lacks
            labels = [row["labels"] for row in rows]
            batch["labels"] = padded(labels, IGNORED) if job.head == "causal" else torch.tensor(labels)
        if job.int32_labels:
            batch["labels"] = batch["labels"].int()
        if job.rows.oddity == "packed":
            # As DataCollatorWithFlattening does: positions that restart, and no mask.
            return {**batch, "position_ids": torch.tensor([row["position_ids"] for row in rows])}
        batch["attention_mask"] = padded([[1] * len(own) for own in tokens], 0)
        if self.positions:
            batch["position_ids"] = padded([list(range(len(own))) for own in tokens], 0)
        return batch
