"""Replaces one of torch's functions or classes under all the names that torch has for it."""

from __future__ import annotations

import sys
from typing import Any


def rebind(original: Any, replacement: Any) -> None:
    """torch's modules import from each other by name, so patching the defining module is not enough."""
    for module_name, module in list(sys.modules.items()):
        if module_name.startswith(("torch.cuda", "torch.distributed")):
            for name in [name for name, value in vars(module).items() if value is original]:
                setattr(module, name, replacement)
