from __future__ import annotations

import collections
from typing import Any

import torch


class Script:
    """Takes the place of a model's `generate`, and gives each prompt its completions in turn."""

    def __init__(self, rows: list[dict[str, Any]], pad_id: int) -> None:
        self.pad_id = pad_id
        self.groups = collections.defaultdict(list)
        for row in rows:
            self.groups[tuple(row["prompt"])].append(torch.tensor(row["completion"]))

    def __call__(self, input_ids: torch.Tensor, attention_mask: torch.Tensor, **_: Any) -> torch.Tensor:
        # A group may be spread over several ranks.
        first = torch.distributed.get_rank() * len(input_ids) if torch.distributed.is_initialized() else 0
        groups = (self.groups[tuple(ids[mask > 0].tolist())] for ids, mask in zip(input_ids, attention_mask))
        completions = [group[number % len(group)] for number, group in enumerate(groups, first)]
        padded = torch.nn.utils.rnn.pad_sequence(completions, batch_first=True, padding_value=self.pad_id)
        return torch.cat([input_ids, padded.to(input_ids.device)], dim=1)
