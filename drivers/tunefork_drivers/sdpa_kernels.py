"""Finds out which of SDPA's kernels ran."""

from __future__ import annotations

import collections
import functools
import re
from collections.abc import Mapping
from typing import Any, Callable

from .launches import graph_of

# A fused kernel leaves one node in autograd's graph. The math kernel leaves many, of which one is a softmax.
ATTENTION_NODE = re.compile(r"ScaledDotProduct|(Safe)?Softmax")


def record(output: Mapping[str, Any], write: Callable[..., None]) -> None:
    """Writes the attention nodes behind a model's output now, and each again once its backward has run."""

    def ran_backward(name: str, *_: Any) -> None:
        write("sdpa_backward", calls={name: 1})

    nodes = [node for node in graph_of(output.values()) if ATTENTION_NODE.match(node.name())]
    write("sdpa_forward", calls=collections.Counter(node.name() for node in nodes))
    for node in nodes:
        node.register_hook(functools.partial(ran_backward, node.name()))
