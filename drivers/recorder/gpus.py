"""Hands the real GPUs to jobs, so that one which needs several has them to itself."""

from __future__ import annotations

import contextlib
import os
import threading
from collections.abc import Iterator


class Gpus:
    def __init__(self, count: int) -> None:
        visible = os.environ.get("CUDA_VISIBLE_DEVICES")
        names = [name.strip() for name in visible.split(",")] if visible else map(str, range(count))
        self._jobs = dict.fromkeys(list(names)[:count], 0)
        self.most_jobs = 1  # on one GPU, until it is known to take several processes
        self._turn = threading.Lock()
        self._changed = threading.Condition()

    def __len__(self) -> int:
        return len(self._jobs)

    @contextlib.contextmanager
    def taken(self, count: int) -> Iterator[list[str]]:
        """Their names, as CUDA_VISIBLE_DEVICES takes them."""
        weight = self.most_jobs if count > 1 else 1

        def with_room() -> list[str]:
            least_used = sorted(self._jobs, key=self._jobs.__getitem__)
            return [name for name in least_used if self._jobs[name] + weight <= self.most_jobs]

        with self._turn, self._changed:
            self._changed.wait_for(lambda: len(with_room()) >= count)
            taken = with_room()[:count]
            self._jobs.update({name: self._jobs[name] + weight for name in taken})
        try:
            yield taken
        finally:
            with self._changed:
                self._jobs.update({name: self._jobs[name] - weight for name in taken})
                self._changed.notify_all()
