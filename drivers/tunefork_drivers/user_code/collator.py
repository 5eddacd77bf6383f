from __future__ import annotations

import dataclasses
from typing import Any

import torch


@dataclasses.dataclass
class Collator:
    pad_id: int
    width: int = 0  # 0 pads each batch to its longest row
    pads_left: bool = False
    gives_positions: bool = False
    numbers_columns: bool = False  # as positions, which Ulysses asks for
    packed: bool = False  # as DataCollatorWithFlattening: positions that restart, and no mask
    pads_labels: bool = True
    labels_apart: bool = False  # they are a decoder's, with a length of their own
    label_dtype: Any = None
    draws: bool = False  # from the global random generator, as masking does

    def __call__(self, rows: list[dict[str, Any]]) -> dict[str, torch.Tensor]:
        if self.draws:
            torch.rand(1)
        tokens = [row["input_ids"] for row in rows]
        width = self.width or max(map(len, tokens))

        def padded(lists: list[list[int]], filler: int, width: int = width) -> torch.Tensor:
            gaps = [[filler] * (width - len(own)) for own in lists]
            return torch.tensor([gap + own if self.pads_left else own + gap for own, gap in zip(lists, gaps)])

        batch = {"input_ids": padded(tokens, self.pad_id)}
        if "labels" in rows[0]:  # Trainer drops a column that the model's signature lacks
            labels = [row["labels"] for row in rows]
            label_width = max(map(len, labels)) if self.labels_apart else width
            joined = padded(labels, -100, label_width) if self.pads_labels else torch.tensor(labels)
            batch["labels"] = joined.to(dtype=self.label_dtype)
        if self.packed:
            return {**batch, "position_ids": torch.tensor([row["position_ids"] for row in rows])}
        batch["attention_mask"] = padded([[1] * len(own) for own in tokens], 0)
        if self.gives_positions:
            batch["position_ids"] = padded([list(range(len(own))) for own in tokens], 0)
        if self.numbers_columns:
            batch["position_ids"] = torch.arange(width).repeat(len(rows), 1)
        return batch
