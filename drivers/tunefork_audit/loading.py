"""Has the real `from_pretrained` load a tiny checkpoint in place of the program's."""

from __future__ import annotations

import copy
import itertools
import re
import sys
from pathlib import Path
from typing import Any

from . import flash_attention, full_precision, gpus, parallelism, record, tiny_weights
from .patching import after_import, around

HUB_OPTIONS = ("cache_dir", "force_download", "local_files_only", "proxies", "revision", "subfolder", "token")
OF_THE_REAL_FILES = ("variant", "use_safetensors", "gguf_file", "from_tf", "from_flax", "_commit_hash")
AUTOMATIC_MAPS = ("auto", "balanced", "balanced_low_0", "sequential")
WIDEST = 256  # a model that the program builds from a config is made tiny if it is wider

_numbers = itertools.count()
_making: list[str] = []  # while tunefork builds a model of its own


def _load(load: Any, kind: Any, pretrained_model_name_or_path: Any, *arguments: Any, **options: Any) -> Any:
    name = pretrained_model_name_or_path
    if name is None:
        return load(kind, name, *arguments, **options)
    hub = {key: options.pop(key) for key in HUB_OPTIONS if key in options}
    source = record.settings["model"] or name
    stored = _stored_config(name, hub)
    _ask_for_fp32(options, stored)
    if stored.get(tiny_weights.MARK):
        return load(kind, name, *arguments, **hub, **options)

    record.note_caller("loading")
    bits = _drop_quantisation(options, stored)
    if _may_place_layers(options.get("device_map")):
        record.facts.setdefault("has_all_layers", True)
    if not hasattr(options.get("config"), "to_dict"):
        options.pop("config", None)
    with record.own_work(f"make a tiny copy of {source}"):
        folder = _prepare(kind, stored, options, bits)
    record.facts.setdefault("model_name", _plain_name(source))
    record.facts.setdefault("model_type", stored.get("model_type"))
    record.write_facts()

    loaded = load(kind, str(folder), *arguments, **options)
    model = loaded[0] if isinstance(loaded, tuple) else loaded
    model.config._name_or_path = model.name_or_path = str(name)  # TRL finds the tokenizer by it
    parallelism.note_model(model)
    record.facts["gpus"] = sorted(
        {own.device.index for own in model.parameters() if own.device.type == "cuda"}
    )
    record.facts["copies"] = gpus.try_copies(record.facts["gpus"])
    if bits:
        _pose_as_quantised(model, bits)
    return loaded


def _may_place_layers(device_map: Any) -> bool:
    if isinstance(device_map, dict):
        return set(device_map) != {""}
    return device_map in AUTOMATIC_MAPS and sys.modules["torch"].cuda.device_count() > 1


def _plain_name(source: Any) -> str:
    """Without the folders that lead to it, as in the Hub's cache."""
    if cached := re.search(r"/models--([^/]+)/snapshots/", str(source)):
        return cached[1].replace("--", "/")
    return Path(source).resolve().name if Path(source).is_dir() else str(source)


def _stored_config(name: Any, hub: dict[str, Any]) -> dict[str, Any]:
    stored: dict[str, Any] = sys.modules["transformers"].PretrainedConfig.get_config_dict(name, **hub)[0]
    if not stored:
        raise OSError(f"{name} has no config.json")
    return stored


def _prepare(kind: Any, stored: dict[str, Any], options: dict[str, Any], bits: int) -> Path:
    """Writes the checkpoint, and fits the options to it."""
    transformers = sys.modules["transformers"]
    given = options.get("config")
    # Like the real one, the checkpoint lacks a head that the program adds.
    named = (stored.get("architectures") or ["unnamed"])[0]
    architecture = getattr(transformers, named, None) if kind.__module__.startswith("transformers.") else None
    if architecture is not None:
        real = architecture.config_class.from_dict(dict(stored))
    elif given is not None:
        architecture, real = kind, copy.deepcopy(given)
    else:
        architecture, real = kind, kind.config_class.from_dict(dict(stored))
        options.setdefault("ignore_mismatched_sizes", True)  # of a head that the real checkpoint would lack
    record.facts["checkpoint"] = {
        "class": named,
        "vocabulary": getattr(_text_config(real), "vocab_size", 0),
    }
    folder = record.own_file(f"tiny{next(_numbers)}")
    _making.append("a checkpoint")
    tiny_weights.write_checkpoint(architecture, real, folder)
    _place(kind, real if given is None or getattr(given, tiny_weights.MARK, False) else given, options, bits)
    _making.pop()
    if given is not None:
        tiny_weights.shrink(given)
    for key in OF_THE_REAL_FILES:
        options.pop(key, None)
    if options.pop("use_kernels", None):
        record.changed("kernels from the Hub", "the model's own layers ran")
    if "flash" in str(options.get("attn_implementation") or getattr(given, "_attn_implementation", "")):
        record.changed("FlashAttention's kernels", "plain torch ran in their place")
        if not flash_attention.can_stand_in():
            options["attn_implementation"], record.facts["attention_replaced"] = "sdpa", True
    return folder


def _text_config(config: Any) -> Any:
    return getattr(config, "text_config", None) or config


def _ask_for_fp32(options: dict[str, Any], stored: dict[str, Any]) -> None:
    torch, transformers = sys.modules["torch"], sys.modules["transformers"]
    is_renamed = isinstance(getattr(transformers.PretrainedConfig, "torch_dtype", None), property)
    asked = options.pop("dtype", None) or options.pop("torch_dtype", None) or "auto"
    options.pop("torch_dtype", None)
    dtype = str(stored.get("dtype") or stored.get("torch_dtype") if asked == "auto" else asked)
    if dtype.endswith("float16"):
        full_precision.note(dtype)
    options["dtype" if is_renamed else "torch_dtype"] = torch.float32


def _drop_quantisation(options: dict[str, Any], stored: dict[str, Any]) -> int:
    """Returns the bits that a weight would have had, or 0."""
    asked = options.pop("quantization_config", None) or stored.get("quantization_config") or {}
    settings = {**(asked if isinstance(asked, dict) else asked.to_dict())}
    settings.update({key: True for key in ("load_in_4bit", "load_in_8bit") if options.pop(key, False)})
    is_off = "load_in_4bit" in settings and not settings["load_in_4bit"] and not settings.get("load_in_8bit")
    if not settings or is_off or settings.get("dequantize"):
        return 0
    record.changed("quantisation", "the linear layers were frozen, and stayed in fp32")
    record.facts["quantised"] = True
    return 8 if settings.get("load_in_8bit") else 4


def _pose_as_quantised(model: Any, bits: int) -> None:
    torch = sys.modules["torch"]
    for module in model.base_model.modules():
        if isinstance(module, torch.nn.Linear) or type(module).__name__ == "Conv1D":
            module.weight.requires_grad_(False)
    setattr(model, f"is_loaded_in_{bits}bit", True)  # by which peft prepares it for checkpointing


def _place(kind: Any, real: Any, options: dict[str, Any], bits: int) -> None:
    asked = options.get("device_map")
    if gpus.has_none():
        if options.pop("device_map", None) not in (None, "cpu"):
            record.changed("device_map", "the whole model lay on the CPU")
    elif asked in AUTOMATIC_MAPS:
        if not sys.modules["transformers"].integrations.is_deepspeed_zero3_enabled():  # which refuses any map
            options["device_map"] = tiny_weights.device_map_of(
                kind, real, asked, options.pop("max_memory", None)
            )
    elif isinstance(asked, dict):
        record.facts["device_map"] = {key: str(device) for key, device in asked.items()}
    elif asked is None and bits and not _is_sharded_on_loading():
        options["device_map"] = {"": sys.modules["torch"].cuda.current_device()}  # as bitsandbytes has it


def _is_sharded_on_loading() -> bool:
    module = sys.modules["transformers.modeling_utils"]
    return bool(module.is_deepspeed_zero3_enabled() or module.is_fsdp_enabled())


@after_import("transformers.modeling_utils")
def _patch_models(module: Any) -> None:
    around(module.PreTrainedModel, "from_pretrained")(_load)

    @around(module.PreTrainedModel, "__init__")
    def keep_narrow(start: Any, model: Any, config: Any, *arguments: Any, **options: Any) -> None:
        if not _making:
            if (getattr(_text_config(config), "hidden_size", 0) or 0) > WIDEST:
                with record.own_work("make the program's config tiny"):
                    tiny_weights.shrink(config)
            if not record.has_begun():
                record.write_facts()
        start(model, config, *arguments, **options)
