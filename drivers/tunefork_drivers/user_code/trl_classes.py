from __future__ import annotations

import importlib
import re
from typing import Any


def trl_class(name: str) -> Any:
    """Some trainers have moved to trl.experimental, and some back."""
    trl = importlib.import_module("trl")
    if hasattr(trl, name):
        return getattr(trl, name)
    return getattr(
        importlib.import_module("trl.experimental." + re.sub("Trainer|Config", "", name).lower()), name
    )
