from __future__ import annotations

import dataclasses
from typing import Any, Callable

import torch


@dataclasses.dataclass
class WithImages:
    """Puts an image before each row's text, as a processor would, and then collates the rows."""

    collate: Callable[[list[dict[str, Any]]], dict[str, torch.Tensor]]
    # "tokens" take the image's place, among them `image_token`. "pixels" is the shape of one image's
    # pixel_values, "each" has the inputs that hold one list an image, and "marks" names those that tell the
    # image's positions from the text's.
    image: dict[str, Any]
    labels_apart: bool = False  # they are a decoder's, which does not read the image's tokens

    def __call__(self, rows: list[dict[str, Any]]) -> dict[str, torch.Tensor]:
        image, before = self.image, self.image["tokens"]
        longer = [{"input_ids": before + row["input_ids"]} for row in rows]
        for row, own in zip(rows, longer):
            if "labels" in row:
                own["labels"] = [-100] * len(before) * (not self.labels_apart) + row["labels"]
        batch = self.collate(longer)
        generators = [torch.Generator().manual_seed(sum(row["input_ids"])) for row in rows]
        batch["pixel_values"] = torch.cat([torch.randn(image["pixels"], generator=own) for own in generators])
        for name, values in image["each"].items():
            batch[name] = torch.tensor([values] * len(rows))
        for name in image["marks"]:
            batch[name] = (batch["input_ids"] == image["image_token"]).long()
        return batch
