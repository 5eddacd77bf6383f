from __future__ import annotations

from typing import Any

import torch


def with_scaled_head(model: Any, factor: float) -> Any:
    """A reference model that differs from the policy, so that the first step shows whether it is used."""
    with torch.no_grad():
        model.get_output_embeddings().weight.mul_(factor)
    return model
