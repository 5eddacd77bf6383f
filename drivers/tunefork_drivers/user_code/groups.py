from __future__ import annotations

from typing import Any

import torch


def two_groups(model: torch.nn.Module, layer: str, rate: float) -> list[dict[str, Any]]:
    """The parameters of that layer learn at `rate`, and the others at the optimizer's."""
    trained = {name: weight for name, weight in model.named_parameters() if weight.requires_grad}
    return [
        {"params": [weight for name, weight in trained.items() if layer not in name]},
        {"params": [weight for name, weight in trained.items() if layer in name], "lr": rate},
    ]


def alone(optimizer: Any) -> tuple[Any, None]:
    """As Trainer takes an optimizer for which it should make the schedule."""
    return optimizer, None
