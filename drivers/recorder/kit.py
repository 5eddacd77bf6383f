"""Reads a kit."""

from __future__ import annotations

import hashlib
import json
import shutil
from pathlib import Path
from typing import Any, BinaryIO

from .errors import CannotRecord

PIECE = 1 << 20
LARGEST_COPY = 1 << 26


def sha256_of(file: BinaryIO, size: int) -> str:
    """Of the next `size` bytes."""
    digest = hashlib.sha256()
    for start in range(0, size, PIECE):
        digest.update(file.read(min(PIECE, size - start)))
    return digest.hexdigest()


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return sha256_of(file, path.stat().st_size)


class Kit:
    def __init__(self, folder: Path) -> None:
        """Raises CannotRecord unless every file is as it was packed."""
        self.folder = folder
        try:
            self.contents: dict[str, Any] = json.loads((folder / "kit.json").read_bytes())
            self.id = file_sha256(folder / "kit.json")
            for name, packed in self.contents["files"].items():
                if file_sha256(folder / name) != packed:
                    raise ValueError(f"{name} has changed since it was packed")
        except (OSError, ValueError, KeyError) as error:
            raise CannotRecord(f"the kit is damaged; copy all of {folder} again: {error}") from error

    def group(self, name: str) -> dict[str, Any]:
        """Cases that share files and jobs, and so are recorded together."""
        group: dict[str, Any] = json.loads((self.folder / f"jobs/{name}.json").read_bytes())
        return group

    def lay_out(self, group: dict[str, Any], work: Path) -> None:
        """Jobs may write over their small files, which must not reach the kit."""
        work.mkdir()
        for name, digest in group["files"].items():
            packed, path = self.folder / "files" / digest, work / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if packed.stat().st_size > LARGEST_COPY:
                path.symlink_to(packed)
            else:
                shutil.copyfile(packed, path)
