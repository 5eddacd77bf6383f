"""Gives GRPO something to learn from. A tiny model's texts never end, and no reward tells them apart."""

from __future__ import annotations

import functools
import inspect
import random
import sys
from collections.abc import Iterable
from typing import Any, Callable

from tunefork_drivers.rows import unpadded

from . import record

LONGEST = 12  # tokens of a completion
REALLY_GENERATED = 2  # tokens, which are thrown away


class Completions:
    def __init__(self, trainer: Any, note: Callable[[dict[str, Any]], None]) -> None:
        self._note = note
        self._tokenizer = getattr(trainer.processing_class, "tokenizer", trainer.processing_class)
        self._longest = min(LONGEST, trainer.args.max_completion_length or LONGEST)
        self._random = random.Random(record.rank_and_world()[0])
        self._names = [getattr(own, "__name__", type(own).__name__) for own in trainer.reward_funcs]
        self._given: list[list[float | None]] = []  # by each function, for the latest completions
        self._rewards: list[list[float | None]] = []  # as the trainer gets them
        model = trainer.model.get_base_model() if hasattr(trainer.model, "get_base_model") else trainer.model
        model.generate = functools.partial(self._generate, model.generate)
        trainer.reward_funcs = [self._watched(index, own) for index, own in enumerate(trainer.reward_funcs)]
        record.changed("what the model generates", f"completions were up to {self._longest} random tokens")

    def _completion(self, index: int) -> list[int]:
        """Every fourth runs into the limit."""
        special = self._tokenizer.added_tokens_decoder
        drawn = self._random.choices(range(len(self._tokenizer)), k=20 * self._longest)
        tokens = [own for own in drawn if own not in special][: self._longest]
        if index % 4 == 3:
            return tokens
        return [
            *tokens[: self._random.randrange(len(tokens) // 4, len(tokens))],
            self._tokenizer.eos_token_id,
        ]

    def _generate(self, generate: Any, input_ids: Any, **options: Any) -> Any:
        generate(input_ids, **{**options, "max_new_tokens": REALLY_GENERATED})
        completions = [self._completion(index) for index in range(len(input_ids))]
        prompts = [row.tokens for row in unpadded(input_ids, options.get("attention_mask"))]
        self._given = [[] for _ in self._names]
        self._rewards = [[] for _ in self._names]
        self._note(
            {
                "event": "generation",
                "prompts": prompts,
                "completions": completions,
                "functions": self._names,
                "given": self._given,
                "rewards": self._rewards,
            }
        )
        width, pad = max(map(len, completions)), self._tokenizer.pad_token_id
        padded = input_ids.new_tensor([own + [pad] * (width - len(own)) for own in completions])
        return sys.modules["torch"].cat([input_ids, padded], dim=1)

    def _shifted(self, index: int, rewards: Iterable[Any]) -> list[float | None]:
        record.changed("the rewards", "a random number was added to each, so that a group's differ")
        draws = random.Random(f"{index} {self._random.getstate()}")  # whichever function returns first
        self._given[index] = [None if own is None else float(own) for own in rewards]
        self._rewards[index] = [None if own is None else own + draws.random() for own in self._given[index]]
        return self._rewards[index]

    def _watched(self, index: int, reward: Any) -> Any:
        def note_scores(_: Any, __: Any, output: Any) -> None:
            self._given[index] = self._rewards[index] = output.logits[:, 0].tolist()

        def watched(*arguments: Any, **options: Any) -> Any:
            return self._shifted(index, reward(*arguments, **options))

        async def awaited(*arguments: Any, **options: Any) -> Any:
            return self._shifted(index, await reward(*arguments, **options))

        if isinstance(reward, sys.modules["torch"].nn.Module):
            reward.register_forward_hook(note_scores)
            return reward
        return functools.wraps(reward)(awaited if inspect.iscoroutinefunction(reward) else watched)
