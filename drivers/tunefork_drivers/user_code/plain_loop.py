from __future__ import annotations

import itertools
from typing import Any, Callable

import torch


def trainable(model: torch.nn.Module) -> list[torch.Tensor]:
    return [weight for weight in model.parameters() if weight.requires_grad]


class PlainLoop:
    """A loop over Accelerator, written as accelerate's guides advise."""

    def __init__(self, accelerator: Any, model: Any, loader: Any, *optimizer_and_schedule: Any) -> None:
        self.accelerator, self.model = accelerator, model
        prepared = accelerator.prepare(model, *optimizer_and_schedule, loader)
        self.model_wrapped, *self.optimizer_and_schedule, self.loader = prepared
        self.on_step_end: Callable[[], object] = lambda: None

    def train(self, epochs: int, clip: float) -> None:
        accelerator, model = self.accelerator, self.model_wrapped
        optimizer, schedule = self.optimizer_and_schedule
        model.train()
        for batch in itertools.chain.from_iterable(itertools.repeat(self.loader, epochs)):
            with accelerator.accumulate(model):
                accelerator.backward(model(**batch).loss)
                if accelerator.sync_gradients and clip:
                    accelerator.clip_grad_norm_(model.parameters(), clip)
                optimizer.step()
                schedule.step()
                optimizer.zero_grad()
            if accelerator.sync_gradients:
                self.on_step_end()

    def predict(self) -> torch.Tensor:
        model, gather = self.model_wrapped, self.accelerator.gather_for_metrics
        model.eval()
        with torch.no_grad():
            return torch.cat([gather(model(**batch).logits) for batch in self.loader])
