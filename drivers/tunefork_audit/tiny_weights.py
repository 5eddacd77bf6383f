"""Makes a narrow model with the real one's vocabulary and positions, and seeded weights."""

from __future__ import annotations

import copy
import json
import sys
from pathlib import Path
from typing import Any

from tunefork_drivers import shrinking

from . import record, stand_ins

MARK = "tunefork_tiny"  # in a config that is tiny already, such as one that the program has saved
MOST_PARAMETERS = 100_000_000


def shrink(config: Any) -> None:
    """In place, so that what the program reads from it afterwards fits the model."""
    if getattr(config, MARK, False):
        return
    whole = json.loads(config.to_json_string(use_diff=False))
    record.facts.setdefault("has_all_layers", record.settings["all_layers"])
    sizes = record.settings["with_all_layers" if record.facts["has_all_layers"] else "with_few_layers"]
    rules = shrinking.Rules(model_type=config.model_type, **sizes)
    tiny = type(config).from_dict({**shrinking.tiny_config(whole, rules), MARK: True})
    if any("drop" in key and isinstance(rate, float) and rate > 0 for key, rate in whole.items()):
        stand_ins.note_dropout()
    text = whole.get("text_config") or whole
    record.facts["real_sizes"] = [
        size for key, size in text.items() if size != tiny.to_dict().get(key) and type(size) is int
    ]
    attention = config._attn_implementation
    vars(config).pop("quantization_config", None)
    vars(config).update(vars(tiny))
    config._attn_implementation = attention


def write_checkpoint(architecture: Any, config: Any, folder: Path) -> None:
    """The program's random numbers stay as they would have been."""
    from safetensors.torch import save_file
    from tunefork_drivers.user_code.trained_look import make_like_trained

    torch = sys.modules["torch"]
    config = copy.deepcopy(config)
    shrink(config)
    config._attn_implementation = "eager"
    with torch.random.fork_rng(devices=[]), torch.device("cpu"):
        with torch.device("meta"):
            size = sum(parameter.numel() for parameter in architecture(config).parameters())
        if size > MOST_PARAMETERS:
            raise ValueError(f"at its smallest it still has {size:,} parameters")
        torch.default_generator.manual_seed(0)
        model = architecture(config).float()
        make_like_trained(model)
    folder.mkdir()
    config.to_json_file(folder / "config.json")
    once = {tensor.data_ptr(): name for name, tensor in reversed(model.state_dict().items())}
    weights = {
        name: tensor.contiguous() for name, tensor in model.state_dict().items() if name in once.values()
    }
    save_file(weights, folder / "model.safetensors", {"format": "pt"})


def device_map_of(architecture: Any, config: Any, kind: str, max_memory: Any) -> Any:
    """Where accelerate would put the real model's layers. The tiny one is mostly its vocabulary."""
    import accelerate

    torch = sys.modules["torch"]
    config = copy.deepcopy(config)
    config._attn_implementation = "eager"
    with torch.device("meta"):
        model = architecture(config)
    model.tie_weights()
    whole = list(getattr(model, "_no_split_modules", None) or [])
    # However large the model, and whatever runs on these GPUs, none of it is offloaded.
    gpus = [own for own in max_memory or range(torch.cuda.device_count()) if isinstance(own, int)]
    memory = dict.fromkeys(gpus, 1 << 42)
    if kind != "sequential":
        low_zero = kind == "balanced_low_0"
        memory = accelerate.utils.get_balanced_memory(model, memory, whole, low_zero=low_zero)
    return dict(accelerate.infer_auto_device_map(model, memory, whole))
