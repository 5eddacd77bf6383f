from __future__ import annotations

from typing import Any

import torch


def make_like_trained(model: Any) -> None:
    """A weight that starts as 0 or 1 hides what it multiplies, and small logits hide a soft cap."""
    with torch.no_grad():
        for weight in model.parameters():
            if weight.requires_grad:
                weight.add_(torch.randn_like(weight), alpha=0.1)
        if isinstance(head := model.get_output_embeddings(), torch.nn.Linear):
            head.weight.mul_(3 / (head.weight.std() * head.in_features**0.5))
