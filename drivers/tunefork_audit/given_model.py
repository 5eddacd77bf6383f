"""With --model, configs and tokenizers come from there, whichever the program names."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from . import record, tiny_weights
from .patching import after_import, around


def _from_given_folder(
    read: Any, kind: Any, pretrained_model_name_or_path: Any, *rest: Any, **options: Any
) -> Any:
    """Unless the program has saved it itself."""
    name = pretrained_model_name_or_path
    config = Path(str(name), "config.json")
    is_saved = config.is_file() and tiny_weights.MARK in config.read_text()
    if not record.settings["model"] or is_saved:
        return read(kind, name, *rest, **options)
    for key in ("revision", "subfolder", "_commit_hash"):
        options.pop(key, None)
    return read(kind, record.settings["model"], *rest, **options)


@after_import("transformers.configuration_utils")
def _patch_configs(module: Any) -> None:
    around(module.PretrainedConfig, "get_config_dict")(_from_given_folder)


@after_import("transformers.models.auto.auto_factory")
def _patch_auto_models(module: Any) -> None:
    around(module._BaseAutoModelClass, "from_pretrained")(_from_given_folder)


@after_import("transformers.models.auto.tokenization_auto")
def _patch_auto_tokenizers(module: Any) -> None:
    around(module.AutoTokenizer, "from_pretrained")(_from_given_folder)


@after_import("transformers.tokenization_utils_base")
def _patch_tokenizers(module: Any) -> None:
    around(module.PreTrainedTokenizerBase, "from_pretrained")(_from_given_folder)
