from __future__ import annotations

from typing import Any

import torch


def whole_rows(inputs: dict[str, Any], context_ranks: int, in_order: bool) -> dict[str, Any]:
    """Joins the columns of a batch that context parallelism has dealt out.

    Ulysses deals them `in_order`. torch gives each rank a piece from either end, which their positions tell.
    """
    names = [name for name in ("position_ids", "input_ids", "attention_mask") if name in inputs]
    pieces: list[Any] = [None] * torch.distributed.get_world_size()
    torch.distributed.all_gather_object(pieces, [inputs[name].cpu() for name in names])
    first = torch.distributed.get_rank() // context_ranks * context_ranks
    joined = [torch.cat(own, 1) for own in zip(*pieces[first : first + context_ranks])]
    if in_order:
        return {**inputs, **dict(zip(names, joined))}
    column_at = {position: column for column, position in enumerate(joined[0][0].tolist())}
    order = [column_at[position] for position in sorted(column_at)]
    return {**inputs, **{name: whole[:, order] for name, whole in zip(names, joined)}}
