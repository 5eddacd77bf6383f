from __future__ import annotations

import re


def within_their_layer(paths: list[str]) -> list[str]:
    """What follows the layer's number in each path, since `layers_to_transform` lets whole paths pass."""
    return sorted({re.split(r"\.\d+\.", path, maxsplit=1)[1] for path in paths})
