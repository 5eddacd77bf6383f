"""Makes a model's config tiny. It still adds up, and keeps the traits of the real one."""

from __future__ import annotations

import copy
import re
from typing import Any, NamedTuple

Config = dict[str, Any]

RANDOMNESS = re.compile("dropout|pdrop|layerdrop|drop_path|jitter|noise")
TOKEN = re.compile("token_(id|index)$")
NAMES_LAYERS = re.compile("(only|moe|attention|source|index)_layers$|indices|indexes|_idxs|layer_ids")
SECTIONED = (
    "_vl_text",
    "_vl_moe_text",
    "glm4v_text",
    "glm4v_moe_text",
    "glm_ocr_text",
    "omni_text",
)  # by default
HEADS = ("num_attention_heads", "num_heads")


class Rules(NamedTuple):
    """As fixtures/model_types.cpp writes them for one job."""

    model_type: str
    dropped: list[str]
    sizes: dict[str, int]  # the most that each key may hold
    traits: Config  # what to set, before shrinking, in any part that has the key
    kept_ids: int  # special tokens with an id below this keep it
    first_free_id: int  # the others get ids from here on, above those that rows are made of
    where_present: dict[str, Config]  # what to set in the config, or in a part of it, that has the key
    settings: Config  # what to set in the config in any case
    patches: dict[str, Config]  # by model type


def tiny_config(whole: Config, rules: Rules) -> Config:
    """`whole` has every default written out."""
    config = {key: copy.deepcopy(value) for key, value in whole.items() if key not in rules.dropped}
    _Shrinker(rules).shrink(config)
    config.update(rules.settings)
    _patch(config, rules.patches.get(rules.model_type, {}))
    return config


class _Shrinker:
    def __init__(self, rules: Rules) -> None:
        self.rules = rules
        self.new_ids: dict[int, int] = {}

    def shrink(self, config: Config) -> None:
        config.update({key: value for key, value in self.rules.traits.items() if key in config})
        whole = copy.deepcopy(config)
        config.pop("per_layer_config", None)
        for key in sorted(config):
            config[key] = self._shrunk(key, config[key])
        # Grouped heads stay grouped, and others do not become so.
        for key in ("num_key_value_heads", "num_kv_heads"):
            if 0 < _integer(whole, *HEADS) == _integer(whole, key):
                config[key] = _integer(config, *HEADS)
        if _layers(config) != _layers(whole):
            _cut_layer_lists(config, whole)
            _alternate_layer_kinds(config)
        self._shrink_overrides(config, whole)
        _thin_rotary_factors(config, whole)
        _fit_rotary_sections(config)
        for key, settings in self.rules.where_present.items():
            if key in config:
                config.update(settings)

    def _shrunk(self, key: str, value: Any) -> Any:
        rules = self.rules
        if isinstance(value, dict):
            self.shrink(value)
            if key == "vision_config":
                _shrink_images(value)
            if key == "text_config":
                _patch(value, rules.patches.get(value.get("model_type", ""), {}))
        if isinstance(value, list) and key in rules.sizes:
            return [self._shrunk(key, own) for own in value]
        if isinstance(value, float) and RANDOMNESS.search(key):
            return 0.0
        if not _is_integer(value):
            return value
        value = min(value, rules.sizes.get(key, value))
        if value >= rules.kept_ids and TOKEN.search(key):
            return self.new_ids.setdefault(value, rules.first_free_id + len(self.new_ids))
        return value

    def _shrink_overrides(self, config: Config, whole: Config) -> None:
        """Left out, what a config sets for single layers would come back at its real size.

        Gemma 4 does not scale its attention scores, and with heads of 512 its softmax is so sharp that fp32
        rounding alone nears the tolerance.
        """
        if not whole.get("per_layer_config") or not isinstance(whole.get("layer_types"), list):
            return
        for layer, kind in enumerate(config["layer_types"]):
            if not (overrides := _overrides_for(kind, whole)):
                continue
            wider = _integer(overrides, "head_dim") > _integer(whole, "head_dim")
            self.shrink(overrides)
            if wider:
                overrides["head_dim"] *= 2
            config.setdefault("per_layer_config", {})[str(layer)] = overrides


def _shrink_images(vision: Config) -> None:
    """To four patches a side, of two pixels a side."""
    if _integer(vision, "patch_size") and isinstance(vision.get("image_size", 0), (int, list)):
        vision["patch_size"] = 2
        if "image_size" in vision:
            vision["image_size"] = [8, 8] if isinstance(vision["image_size"], list) else 8


def _patch(config: Config, patch: Config) -> None:
    """A JSON merge patch: RFC 7396."""
    for key, value in patch.items():
        if value is None:
            config.pop(key, None)
        elif isinstance(value, dict):
            if not isinstance(config.get(key), dict):
                config[key] = {}
            _patch(config[key], value)
        else:
            config[key] = value


def _is_integer(value: Any) -> bool:
    return type(value) is int


def _integer(config: Config, *keys: str) -> int:
    """The first that these keys hold; 0 if none does."""
    return next((config[key] for key in keys if _is_integer(config.get(key))), 0)


def _layers(config: Config) -> int:
    return _integer(config, "num_hidden_layers", "n_layer", "n_layers", "num_layers")


def _cut_layer_lists(config: Config, whole: Config) -> None:
    """Those that name layers, or that have an entry for each."""
    layers = _layers(config)
    for key, entries in config.items():
        if not isinstance(entries, list):
            continue
        if NAMES_LAYERS.search(key) and all(map(_is_integer, entries)):
            config[key] = [layer for layer in entries if layer < layers]
        elif len(entries) == _layers(whole):
            config[key] = _for_fewer_layers(entries, layers)


def _for_fewer_layers(entries: list[Any], layers: int) -> list[Any]:
    """The first entries. The last of them make room for kinds that come later."""
    kept, last = entries[:layers], layers
    for kind in entries:
        if last > 2 and kind not in kept:
            last -= 1
            kept[last] = kind
    return kept


def _alternate_layer_kinds(config: Config) -> None:
    """The last layers may take their keys and values from an earlier layer of their own kind.

    So the kinds take turns, which puts each among both.
    """
    layers = config.get("layer_types")
    if _integer(config, "num_kv_shared_layers") and isinstance(layers, list):
        kinds = list(dict.fromkeys(layers))
        config["layer_types"] = [kinds[layer % len(kinds)] for layer in range(len(layers))]


def _overrides_for(kind: Any, whole: Config) -> Config:
    """What the config sets for the first of its layers of this kind alone."""
    for index, overrides in sorted(whole["per_layer_config"].items()):
        if whole["layer_types"][int(index)] == kind:
            return dict(copy.deepcopy(overrides))
    return {}


def _head_size(config: Config) -> int:
    """Of the part of a head that can rotate; 0 if the config does not say."""
    heads = _integer(config, "num_attention_heads")
    derived = _integer(config, "hidden_size") // heads if heads > 0 else 0
    return _integer(config, "qk_rope_head_dim", "head_dim") or derived


def _fit_rotary_sections(config: Config) -> None:
    """Beside images, time, height and width each have some of a head's rotary frequencies."""
    rotary = config.get("rope_parameters") or config.get("rope_scaling")
    if not isinstance(rotary, dict) or not _head_size(config):
        return
    if "mrope_section" in rotary or config.get("model_type", "").endswith(SECTIONED):
        share = rotary.get("partial_rotary_factor") or config.get("partial_rotary_factor") or 1
        frequencies = int(_head_size(config) * share) // 2
        rotary["mrope_section"] = [frequencies - 2 * (frequencies // 3), frequencies // 3, frequencies // 3]


def _thin_rotary_factors(config: Config, whole: Config) -> None:
    """LongRoPE has a factor for each rotary frequency, and a smaller head has fewer."""
    for part in ("rope_scaling", "rope_parameters"):
        if not _head_size(whole) or not isinstance(whole.get(part), dict):
            continue
        for key in ("short_factor", "long_factor"):
            if isinstance(factors := whole[part].get(key), list):
                kept = len(factors) * _head_size(config) // _head_size(whole)
                config[part][key] = [factors[i * len(factors) // kept] for i in range(kept)]
