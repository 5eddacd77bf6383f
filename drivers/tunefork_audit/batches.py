"""Watches the program's data loaders. In a second run, it hands the same rows out in other groups."""

from __future__ import annotations

import collections
import contextlib
import itertools
import random
import sys
import zlib
from collections.abc import Mapping
from typing import Any

from . import record
from .patching import after_import, around

KEYS = ("input_ids", "labels", "attention_mask", "position_ids")

_numbers = itertools.count()
_unwritten: collections.deque[dict[str, Any]] = collections.deque(maxlen=1024)


class Epoch:
    """One pass over a loader."""

    latest: Epoch | None = None  # the one that gave the last batch

    def __init__(self, loader: Any) -> None:
        self.number, self.loader = next(_numbers), loader
        self.indices: list[Any] = []
        self.batches = 0
        self.length = _length(loader)
        self.has_ended = False
        self._written = 0  # of its first batches

    def write(self) -> None:
        if self._written >= (known := min(len(self.indices), 4)):
            return
        self._written, loader = known, self.loader
        is_stream = isinstance(loader.dataset, sys.modules["torch"].utils.data.IterableDataset)
        record.note_code("collator", loader.collate_fn)
        record.write(
            "epoch",
            number=self.number,
            loader=id(loader),
            rows=_length(loader.dataset),
            batches=self.length,
            first_row=0 if is_stream else _digest_of_first_row(loader.dataset),
            is_stream=is_stream,
            workers=loader.num_workers,
            shuffles=bool(getattr(loader.sampler, "shuffle", False)),
            first_indices=[] if is_stream else flat(self.indices[:4]),
        )


def _length(sized: Any) -> int:
    with contextlib.suppress(TypeError, ValueError, NotImplementedError):
        return len(sized)
    return 0


def flat(indices: Any) -> list[int]:
    if isinstance(indices, (list, tuple)):
        return [index for own in indices for index in flat(own)]
    return [int(indices)] if hasattr(indices, "__index__") else []


def _digest_of_first_row(dataset: Any) -> int:
    """Tells ranks that share a data set from those that each have a part of it."""
    state = random.getstate()
    with contextlib.suppress(Exception), sys.modules["torch"].random.fork_rng(devices=[]):
        digest = zlib.crc32(repr(dataset[0]).encode())
        random.setstate(state)
        return digest
    return 0


def write_unwritten() -> None:
    while _unwritten:
        batch = _unwritten.popleft()
        record.write("batch", **{key: own.tolist() if key in KEYS else own for key, own in batch.items()})


def recent_labels() -> list[int]:
    return sorted(
        {int(label) for batch in _unwritten if "labels" in batch for label in batch["labels"].unique()}
    )


def forget_used() -> None:
    """A loader may be a batch or two ahead of the loop."""
    while len(_unwritten) > 2:
        _unwritten.popleft()


@after_import("torch")
def _patch_loaders(torch: Any) -> None:
    iterator_class = torch.utils.data.dataloader._BaseDataLoaderIter

    @around(torch.utils.data.DataLoader, "__init__")
    def note_place(start: Any, loader: Any, *arguments: Any, **options: Any) -> None:
        record.note_caller("loader", directly=True)
        start(loader, *arguments, **options)

    @around(iterator_class, "__init__", "_reset")
    def begin(start: Any, iterator: Any, loader: Any, *arguments: Any, **options: Any) -> None:
        iterator.tunefork_epoch = Epoch(loader)
        start(iterator, loader, *arguments, **options)

    @around(iterator_class, "_next_index")
    def regroup(next_index: Any, iterator: Any) -> Any:
        epoch, indices = iterator.tunefork_epoch, next_index(iterator)
        if (plan := record.settings["regrouping"]) and plan["epoch"] == epoch.number:
            groups = plan["groups"][record.rank_and_world()[0]]
            indices = groups[len(epoch.indices)] if len(epoch.indices) < len(groups) else indices
        epoch.indices.append(indices)
        return indices

    @around(iterator_class, "__next__")
    def watch(next_batch: Any, iterator: Any) -> Any:
        epoch = iterator.tunefork_epoch
        try:
            batch = next_batch(iterator)
        except StopIteration:
            epoch.has_ended = True
            raise
        fields = batch if isinstance(batch, Mapping) else {}
        tensors = {key: fields[key].clone() for key in KEYS if torch.is_tensor(fields.get(key))}
        indices = flat(epoch.indices[epoch.batches : epoch.batches + 1])
        _unwritten.append({"epoch": epoch.number, "indices": indices, **tensors})
        epoch.batches += 1
        epoch.has_ended = epoch.batches == epoch.length
        Epoch.latest = epoch
        return batch
