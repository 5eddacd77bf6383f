from __future__ import annotations

import torch


def switch_off_dropout(model: torch.nn.Module) -> None:
    """Some layers have a rate that no config sets."""
    for module in model.modules():
        if isinstance(module, torch.nn.Dropout):
            module.p = 0.0
