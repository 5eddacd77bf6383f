from __future__ import annotations

from typing import Any

import torch


class MuonWithAdamW(torch.optim.Optimizer):
    """torch's Muon takes only matrices, so AdamW gets the rest."""

    def __init__(self, parameters: list[Any], lr: float, weight_decay: float, **of_adamw: Any) -> None:
        matrices = [own for own in parameters if own.ndim == 2]
        others = [own for own in parameters if own.ndim != 2]
        self.parts: list[Any] = [torch.optim.Muon(matrices, lr=lr, weight_decay=weight_decay)]
        if others:
            self.parts.append(torch.optim.AdamW(others, lr=lr, weight_decay=weight_decay, **of_adamw))
        super().__init__([part.param_groups[0] for part in self.parts], {"lr": lr})

    def step(self, closure: None = None) -> None:
        for part, group in zip(self.parts, self.param_groups):
            part.state, part.param_groups = self.state, [group]  # loading a checkpoint replaces both
            part.step()
