from __future__ import annotations

import re
from typing import Any


def token_sums(completions: list[Any]) -> list[int]:
    texts = (own if isinstance(own, str) else own[0]["content"] for own in completions)
    return [sum(map(int, re.findall(r"\d+", text))) for text in texts]


def first_reward(completions: list[Any], **_: Any) -> list[float]:
    return [total % 97 / 32 for total in token_sums(completions)]


def second_reward(completions: list[Any], **_: Any) -> list[float | None]:
    """It does not apply to every completion."""
    return [None if total % 5 == 0 else float(total % 7) for total in token_sums(completions)]


def reward_functions(count: int) -> list[Any]:
    return [first_reward, second_reward][:count]
