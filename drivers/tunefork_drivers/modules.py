"""Records what each module gives, and the gradient that comes back to it, in the order in which they come."""

from __future__ import annotations

import functools
import re
from typing import Any, Callable

import torch

from .trace import array

INSIDE_AN_ADAPTER = re.compile(r"\.(lora_|base_layer|original_module|modules_to_save|token_adapter)")


def watch_modules(model: Any, plain_name: Callable[[str], str], write: Callable[..., None]) -> None:
    """Only outputs with a vector for each position, which are recorded without the padding."""
    batch: dict[str, Any] = {}
    seen: set[str] = set()  # checkpointing runs a module again

    def on_batch(_: Any, __: Any, inputs: dict[str, Any]) -> None:
        mask = inputs.get("attention_mask")
        batch["mask"] = (torch.ones_like(inputs["input_ids"]) if mask is None else mask).bool().cpu()
        seen.clear()

    def record(name: str, backward: bool, values: torch.Tensor) -> None:
        mask = batch["mask"]
        prompt = mask.new_ones(len(mask), values.shape[1] - mask.shape[1])
        kept = values.detach().cpu()[torch.cat([prompt, mask], 1)]
        write("module", {"values": array(kept)}, name=name, backward=backward)

    def on_output(name: str, _: Any, __: Any, output: Any) -> None:
        first = output[0] if isinstance(output, tuple) and output else output
        if not torch.is_tensor(first) or first.dim() != 3 or not first.is_floating_point():
            return
        if len(first) != len(batch["mask"]) or first.shape[1] < batch["mask"].shape[1]:
            return
        if name not in seen:
            seen.add(name)
            record(name, False, first)
        if first.requires_grad:
            first.register_hook(functools.partial(record, name, True))

    model.register_forward_pre_hook(on_batch, with_kwargs=True)
    for name, module in model.named_modules():
        if name and not INSIDE_AN_ADAPTER.search(name):
            module.register_forward_hook(functools.partial(on_output, plain_name(name)))
