"""Finds out how a tiny model takes one image. user_code/images.py says what the answer holds."""

from __future__ import annotations

import inspect
from typing import Any, Callable

MOST_TOKENS = 32


def fit(model: Any, image: dict[str, Any], run: Callable[[], object]) -> None:
    """Fills `image` with the fewest tokens for which `run` does not raise, or else raises as the last did."""
    config, takes = (
        getattr(model.config, "encoder", model.config),
        inspect.signature(model.forward).parameters,
    )
    vision = config.vision_config
    token = _first(config, "image_token_id", "image_token_index")
    before, after = (
        [own] if (own := _first(config, f"vision_{side}_token_id", f"image_{side}_token_id")) else []
        for side in ("start", "end")
    )
    marks = [name for name in ("mm_token_type_ids", "token_type_ids") if name in takes][:1]
    image.update(image_token=token, marks=marks, **_pixels(vision, takes))
    for count in range(1, MOST_TOKENS + 1):
        image["tokens"] = [*before, *[token] * count, *after]
        try:
            run()
        except (ValueError, RuntimeError, IndexError):
            if count == MOST_TOKENS:
                raise
        else:
            return


def _first(config: Any, *names: str) -> Any:
    return next((own for name in names if (own := getattr(config, name, None)) is not None), None)


def _pixels(vision: Any, takes: Any) -> dict[str, Any]:
    channels = _first(vision, "num_channels", "in_channels", "in_chans") or 3
    if "image_grid_thw" in takes:  # as a list of patches, of which each token takes a square
        side = 2 * (_first(vision, "spatial_merge_size") or 1)
        patch = channels * (_first(vision, "temporal_patch_size") or 1) * vision.patch_size**2
        return {"pixels": [side * side, patch], "each": {"image_grid_thw": [1, side, side]}}
    size = _first(vision, "image_size") or 4 * vision.patch_size
    sides = list(size) if isinstance(size, (list, tuple)) else [size, size]
    crops = [1] if "pixel_attention_mask" in takes else []
    each = {"image_sizes": sides} if "image_sizes" in takes and vision.model_type == "pixtral" else {}
    return {"pixels": [1, *crops, channels, *sides], "each": each}
