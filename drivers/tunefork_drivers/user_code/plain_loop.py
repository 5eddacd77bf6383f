from __future__ import annotations

from typing import Any, Callable

import torch


def trainable(model: torch.nn.Module) -> list[torch.Tensor]:
    return [weight for weight in model.parameters() if weight.requires_grad]


class PlainLoop:
    """A loop over Accelerator, written as accelerate's guides advise."""

    def __init__(
        self, accelerator: Any, model: Any, loader: Any, *optimizer_and_schedule: Any, evaluation: Any = None
    ) -> None:
        self.accelerator, self.model = accelerator, model
        prepared = accelerator.prepare(model, *optimizer_and_schedule, loader)
        self.model_wrapped, *self.optimizer_and_schedule, self.loader = prepared
        self.evaluation = None if evaluation is None else accelerator.prepare_data_loader(evaluation)
        self.steps = self.epoch = self.batches = 0  # the last counts within the epoch
        self.on_train_begin: Callable[[], object] = lambda: None
        self.on_step_end: Callable[[], object] = lambda: None
        accelerator.register_for_checkpointing(self)

    def state_dict(self) -> dict[str, int]:
        ended = self.accelerator.gradient_state.end_of_dataloader
        return {"steps": self.steps, "epoch": self.epoch + ended, "batches": 0 if ended else self.batches}

    def load_state_dict(self, state: dict[str, int]) -> None:
        vars(self).update(state)

    def train(
        self,
        clip: float,
        epochs: int = 0,
        max_steps: int = 0,
        save_step: int = 0,
        output: str = "",
        resume_from: str | None = None,
    ) -> None:
        accelerator, loader = self.accelerator, self.loader
        if resume_from:
            accelerator.load_state(resume_from)
            loader.set_epoch(self.epoch)
            loader = accelerator.skip_first_batches(loader, self.batches) if self.batches else loader
        self.on_train_begin()
        while max_steps or self.epoch < epochs:
            for batch in loader:
                self.batches += 1
                if not self._learn_from(batch, clip):
                    continue
                self.steps += 1
                self.on_step_end()
                if self.steps == save_step:
                    accelerator.save_state(f"{output}/checkpoint-{save_step}")
                if self.steps == max_steps:
                    return
            self.epoch, self.batches, loader = self.epoch + 1, 0, self.loader
            if resume_from:
                loader.set_epoch(self.epoch)

    def _learn_from(self, batch: dict[str, Any], clip: float) -> bool:
        """Whether that ends a step."""
        accelerator, model = self.accelerator, self.model_wrapped
        optimizer, schedule = self.optimizer_and_schedule
        model.train()
        with accelerator.accumulate(model):
            accelerator.backward(model(**batch).loss)
            if accelerator.sync_gradients and clip:
                accelerator.clip_grad_norm_(model.parameters(), clip)
            optimizer.step()
            schedule.step()
            optimizer.zero_grad()
        return bool(accelerator.sync_gradients)

    def save_model(self, folder: str) -> None:
        accelerator = self.accelerator
        accelerator.wait_for_everyone()
        weights = accelerator.get_state_dict(self.model_wrapped)
        if accelerator.is_main_process:
            accelerator.unwrap_model(self.model_wrapped).save_pretrained(folder, state_dict=weights)
        accelerator.wait_for_everyone()

    def evaluate(self) -> float:
        """The mean loss, for batches with equally many labels."""
        model, gather = self.model_wrapped, self.accelerator.gather
        model.eval()
        with torch.no_grad():
            losses = [gather(model(**batch).loss.float().reshape(1)) for batch in self.evaluation or ()]
        return float(torch.cat(losses).mean())

    def predict(self) -> torch.Tensor:
        model, gather = self.model_wrapped, self.accelerator.gather_for_metrics
        model.eval()
        with torch.no_grad():
            return torch.cat([gather(model(**batch).logits) for batch in self.loader])
