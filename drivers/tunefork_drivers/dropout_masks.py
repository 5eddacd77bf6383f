"""Records the masks that dropout draws, also as checkpointing recomputes a layer. It changes no result.

Each call is made a second time from the same state of the generator, on inputs that show the mask.
"""

from __future__ import annotations

import contextlib
import functools
import inspect
import re
from collections.abc import Iterator
from typing import Any, Callable

import torch
from torch.nn import functional

from .trace import Array, array

LAYER = re.compile(r"\.(\d+)(\.|$)")


@contextlib.contextmanager
def _generator_kept(device: torch.device) -> Iterator[None]:
    with torch.random.fork_rng([] if device.type == "cpu" else [device.index]):
        yield


def _shares(attend: Callable[..., Any], query: Any, key: Any, value: Any, *more: Any, **options: Any) -> Any:
    """Given rows of the identity as values, attention returns its shares. Shapes stay, and so the kernel."""
    keys, width = value.shape[-2:]
    parts = []
    for identity in torch.eye(keys, keys + -keys % width).split(width, dim=1):
        inputs = [torch.zeros_like(query), torch.zeros_like(key), torch.empty_like(value).copy_(identity)]
        with _generator_kept(query.device):
            parts.append(
                attend(*(own.requires_grad_(query.requires_grad) for own in inputs), *more, **options)
            )
    return torch.cat(parts, dim=-1)[..., :keys].detach().float()


class DropoutMasks:
    def __init__(self, model: Any, plain_name: Callable[[str], str], write: Callable[..., None]) -> None:
        self._write = write
        self._running: list[tuple[str, Any]] = []  # modules, the innermost last
        self._masks: dict[str, Array] | None = None  # during a forward pass
        for name, module in model.named_modules():
            own = plain_name(name).removesuffix(".default")
            module.register_forward_pre_hook(functools.partial(self._enters, own))
            module.register_forward_hook(self._leaves)
        model.register_forward_pre_hook(lambda *_: setattr(self, "_masks", {}))
        model.register_forward_hook(self._pass_ends)
        functional.dropout = self._watched_dropout(functional.dropout)
        functional.scaled_dot_product_attention = self._watched_sdpa(functional.scaled_dot_product_attention)

    def _enters(self, name: str, module: Any, _: Any) -> None:
        self._running.append((name, module))

    def _leaves(self, *_: Any) -> None:
        self._running.pop()

    def _pass_ends(self, *_: Any) -> None:
        self._write("dropout", self._masks)
        self._masks = None

    def _keep(self, mask: Any) -> None:
        name, module = self._running[-1]
        if mask.dim() == 4 and (layer := LAYER.search(name)):
            name = f"attention.{layer[1]}"
            # Before transformers 4.54, GPT-BigCode has its heads inside its queries.
            if isinstance(module, torch.nn.Dropout) and getattr(self._running[-2][1], "multi_query", False):
                mask = mask.transpose(1, 2)
        if self._masks is None:
            self._write("recomputed_dropout", {name: array(mask)})
        else:
            self._masks[f"{name}, a second time" if name in self._masks else name] = array(mask)

    def _watched_dropout(self, dropout: Callable[..., Any]) -> Any:
        signature = inspect.signature(dropout)

        def watched(*arguments: Any, **options: Any) -> Any:
            given = signature.bind(*arguments, **options)
            given.apply_defaults()
            tensor, rate, training = given.args[:3]
            if self._running and training and rate > 0:
                with _generator_kept(tensor.device), torch.no_grad():
                    self._keep(dropout(torch.ones_like(tensor), rate))
            return dropout(*arguments, **options)

        return watched

    def _watched_sdpa(self, attend: Callable[..., Any]) -> Any:
        def watched(
            query: Any,
            key: Any,
            value: Any,
            attn_mask: Any = None,
            dropout_p: float = 0.0,
            *more: Any,
            **options: Any,
        ) -> Any:
            if self._running and dropout_p > 0:
                shares = functools.partial(_shares, attend, query, key, value, attn_mask)
                # Under checkpointing, what they save for a backward pass would be counted as the layer's.
                with torch.autograd.graph.saved_tensors_hooks(lambda _: None, lambda _: None):
                    self._keep(shares(dropout_p, *more, **options) / shares(0.0, *more, **options))
            return attend(query, key, value, attn_mask, dropout_p, *more, **options)

        return watched
