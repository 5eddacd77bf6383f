from __future__ import annotations

import importlib
from typing import Any

import torch
import transformers


def use_cut_cross_entropy(model: Any) -> None:
    """The package has only the loss, so its users replace the model's forward pass."""
    loss_of = importlib.import_module("cut_cross_entropy").linear_cross_entropy
    cap = getattr(model.config, "final_logit_softcapping", None)

    def forward(
        input_ids: Any,
        attention_mask: Any = None,
        position_ids: Any = None,
        labels: Any = None,
        **options: Any,
    ) -> Any:
        hidden = model.base_model(input_ids, attention_mask=attention_mask, position_ids=position_ids)[0]
        weight = model.get_output_embeddings().weight
        half = torch.get_autocast_dtype("cuda") if torch.is_autocast_enabled() else weight.dtype
        count = options.get("num_items_in_batch")
        reduction = "mean" if count is None else "sum"
        loss = loss_of(hidden.to(half), weight.to(half), labels, softcap=cap, reduction=reduction, shift=True)
        return transformers.modeling_outputs.CausalLMOutputWithPast(loss if count is None else loss / count)

    model.forward = forward
