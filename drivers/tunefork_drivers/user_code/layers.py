from __future__ import annotations

import re


def within_their_layer(paths: list[str]) -> list[str]:
    """What follows the layer's number in each module's path. `layers_to_transform` does not apply to whole paths."""
    return sorted({re.split(r"\.\d+\.", path, maxsplit=1)[1] for path in paths})
