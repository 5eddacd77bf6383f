"""A Job file. records/settings.cpp lists its keys, and calls.py makes its calls."""

from __future__ import annotations

import json
from pathlib import Path
from types import SimpleNamespace

Job = SimpleNamespace

WITH_DECODER = ("seq2seq", "image_seq2seq")  # the heads whose labels are a decoder's
WITH_IMAGES = ("image", "image_seq2seq")


def read_job(path: str) -> Job:
    job: Job = json.loads(Path(path).read_text(), object_hook=lambda fields: SimpleNamespace(**fields))
    return job
