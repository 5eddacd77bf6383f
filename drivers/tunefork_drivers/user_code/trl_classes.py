from __future__ import annotations

import importlib
import re
from typing import Any


def trl_class(name: str) -> Any:
    """Some trainers have moved among the experimental ones, and some back."""
    package = importlib.import_module("trl")
    if hasattr(package, name):
        return getattr(package, name)
    return getattr(
        importlib.import_module("trl.experimental." + re.sub("Trainer|Config", "", name).lower()), name
    )
