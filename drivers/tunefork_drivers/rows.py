"""Takes a model's inputs apart into rows without padding."""

from __future__ import annotations

from typing import Any, NamedTuple


class FedRow(NamedTuple):
    tokens: list[int]
    line: int  # of the batch
    column: int  # of its first token


def unpadded(tokens: Any, mask: Any) -> list[FedRow]:
    masks = [[1] * tokens.shape[1]] * len(tokens) if mask is None else mask.long().tolist()
    return [
        FedRow([token for token, kept in zip(row, flags) if kept], line, flags.index(max(flags)))
        for line, (row, flags) in enumerate(zip(tokens.tolist(), masks))
    ]


def documents(rows: list[FedRow], positions: list[list[int]]) -> list[FedRow]:
    found: list[FedRow] = []
    for row, own in zip(rows, positions):
        for column, (token, position) in enumerate(zip(row.tokens, own), row.column):
            if position == 0:
                found.append(FedRow([], row.line, column))
            found[-1].tokens.append(token)
    return [row for row in found if len(set(row.tokens)) > 1]  # the others pad a pack
