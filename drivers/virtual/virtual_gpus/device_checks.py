"""Finds the operators whose CUDA kernels torch wraps in a generated same-device check.

torch ships the table that it generates them from. Its own parser needs PyYAML and takes seconds,
so the few fields that matter are matched as text.
"""

from __future__ import annotations

import re

from . import backend

_CUDA_KERNEL = re.compile(r"^    (\w+, *)*CUDA(, *\w+)*:|^  ufunc_inner_loop:", re.MULTILINE)
_DELEGATE = re.compile(r"^  structured_delegate: *([\w.]+)", re.MULTILINE)
_UNCHECKED = re.compile(r"^  device_check: *NoCheck", re.MULTILINE)


def checked_operators() -> list[str]:
    """Names with their overloads, such as "aten::addmm.out"."""
    table = backend.package_folder("torchgen") / "packaged/ATen/native/native_functions.yaml"
    entries = {
        entry.partition("(")[0]: entry for entry in table.read_text(encoding="utf-8").split("\n- func: ")[1:]
    }

    def has_cuda_kernel(entry: str) -> bool:
        delegate = _DELEGATE.search(entry)
        return bool(_CUDA_KERNEL.search(entries[delegate[1]] if delegate else entry))

    return [
        f"aten::{name}"
        for name, entry in entries.items()
        if has_cuda_kernel(entry) and not _UNCHECKED.search(entry)
    ]
