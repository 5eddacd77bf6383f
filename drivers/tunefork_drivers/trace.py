"""Writes a Trace file, which records/trace.cpp reads: for each event a line of JSON, then its tensors."""

from __future__ import annotations

import json
import math
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

WHOLE_TENSOR_LIMIT = 1 << 16
SAMPLE_SIZE = 4093


class Array(NamedTuple):
    shape: list[int]
    dtype: str
    data: bytes

    def matrices(self, count: int) -> list[Array]:
        """Its rows, dealt in order into equal matrices."""
        size, rows = len(self.data) // count, math.prod(self.shape[:-1]) // count
        return [
            Array([rows, self.shape[-1]], self.dtype, self.data[i * size : (i + 1) * size])
            for i in range(count)
        ]


def array(tensor: Any, sampled: bool = False) -> Array:
    """A copy of the tensor as it is now; of a sample of it, if it is large and `sampled` is set."""
    tensor = tensor.detach()
    if sampled and tensor.numel() > WHOLE_TENSOR_LIMIT:
        tensor = tensor.reshape(-1)[:: tensor.numel() // SAMPLE_SIZE]
    # numpy() pins its tensor's storage for good, and FSDP must be able to free the original.
    values = tensor.cpu().float().clone().numpy()
    return Array(list(tensor.shape), dtype_name(tensor.dtype), values.tobytes())


def dtype_name(dtype: Any) -> str:
    return str(dtype).removeprefix("torch.")


def has_finished(path: Path) -> bool:
    """Whether the Trace file ends as that of a job that finished."""
    ending = b'{"event": "finished", "tensors": []}\n'
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - len(ending)))
        return file.read() == ending


class Trace:
    """Every event is on file when `write` returns, so a rank that dies still tells how far it got."""

    def __init__(self, path: str) -> None:
        self._file = Path(path).open("wb")  # noqa: SIM115  (open until the process ends)
        self._lock = threading.Lock()  # DataParallel runs its replicas in threads

    def write(self, event: str, arrays: Mapping[str, Array] | None = None, **fields: Any) -> None:
        arrays = arrays or {}
        header = {k: None if isinstance(v, float) and not math.isfinite(v) else v for k, v in fields.items()}
        header["event"] = event
        header["tensors"] = [{"name": name, "shape": a.shape, "dtype": a.dtype} for name, a in arrays.items()]
        with self._lock:
            self._file.writelines([json.dumps(header).encode(), b"\n", *(a.data for a in arrays.values())])
            self._file.flush()

    def phase(self, name: str) -> None:
        self.write("phase", name=name)
