"""Reads the batches and data sets of TRL's trainers for preferences and rewards, in each release's form."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

Row = dict[str, Any]  # "tokens", and a flag for each in "trained"


def _rows(tokens: Any, mask: Any, trained: Any) -> list[Row]:
    return [
        {"tokens": own[kept].tolist(), "trained": flags[kept].long().tolist()}
        for own, kept, flags in zip(tokens.cpu(), mask.cpu().bool(), trained.cpu())
    ]


def _joined(prompts: list[Row], completions: list[Row]) -> list[Row]:
    return [{key: first[key] + second[key] for key in first} for first, second in zip(prompts, completions)]


def _side(batch: Mapping[str, Any], prefix: str = "", suffix: str = "") -> list[Row]:
    """One row for each example, or none if the batch has no such keys."""
    tokens, mask = (batch.get(prefix + key + suffix) for key in ("input_ids", "attention_mask"))
    if tokens is None or mask is None:
        return []
    if prefix + "labels" in batch:
        return _rows(tokens, mask, batch[prefix + "labels"] >= 0)
    if prefix in ("chosen_", "rejected_"):
        prompts = batch["prompt_attention_mask"]
        return _joined(_rows(batch["prompt_input_ids"], prompts, 0 * prompts), _rows(tokens, mask, mask))
    return _rows(tokens, mask, batch.get(prefix + "completion_mask", mask))


def _sides(objective: str, batch: Mapping[str, Any]) -> list[list[Row]]:
    if objective == "grpo":  # with the padding: its mask is for the judge to work out
        mask, completions = batch["prompt_mask"], batch["completion_ids"]
        every = completions.new_ones(completions.shape)
        return [_joined(_rows(batch["prompt_ids"], mask, 0 * mask), _rows(completions, every, every))]
    if objective == "kto":
        sides = [_side(batch, f"{own}completion_") or _side(batch, own) for own in ("", "KL_")]
        return [side for side in sides if side]
    if both := _side(batch):
        return [both[: len(both) // 2], both[len(both) // 2 :]]
    return [_side(batch, f"{own}_") or _side(batch, suffix=f"_{own}") for own in ("chosen", "rejected")]


def examples_in(objective: str, batch: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Empty if the batch has other keys than any release that is known."""
    try:
        sides = _sides(objective, batch)
    except KeyError:
        return []
    targets = batch.get("label" if objective == "kto" else "margin")
    return [
        {"rows": rows, "target": 0 if targets is None else float(targets[index])}
        for index, rows in enumerate(zip(*sides))
    ]


def completions_in(example: Mapping[str, Any]) -> list[list[int]]:
    """Of a row of the prepared data set: the chosen and the rejected one, or KTO's. Empty if unknown."""
    found = []
    for side in ("chosen", "rejected", "completion"):
        keys = (f"{side}_labels", f"{side}_ids", f"{side}_input_ids", f"input_ids_{side}")
        if key := next((own for own in keys if own in example), None):
            found.append([int(token) for token in example[key] if token >= 0])
    return found
