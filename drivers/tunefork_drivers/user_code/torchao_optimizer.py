from __future__ import annotations

import importlib
from typing import Any


def torchao_adamw(parameters: Any, **settings: Any) -> Any:
    return importlib.import_module("torchao.optim").AdamW8bit(parameters, **settings)
