"""Keeps the real weights of a model or an adapter from being fetched or read."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

from . import record
from .patching import after_import, around

WEIGHTS = [
    f"*.{kind}"
    for kind in ("safetensors", "bin", "pt", "pth", "gguf", "h5", "msgpack", "ot", "onnx*", "tflite")
]


@after_import("huggingface_hub._snapshot_download")
def _patch_downloads(module: Any) -> None:
    @around(module, "snapshot_download")
    def without_weights(download: Any, *arguments: Any, **options: Any) -> Any:
        if options.get("repo_type") in (None, "model"):
            ignored = options.get("ignore_patterns") or []
            options["ignore_patterns"] = [*([ignored] if isinstance(ignored, str) else ignored), *WEIGHTS]
        return download(*arguments, **options)


@after_import("huggingface_hub.file_download")
def _patch_file_downloads(module: Any) -> None:
    @around(module, "hf_hub_download")
    def unless_weights(download: Any, repo_id: str, filename: str, **options: Any) -> Any:
        if options.get("repo_type") in (None, "model") and re.search(
            r"model[-\w]*\.(safetensors|bin)$", filename
        ):
            record.give_up(f"it fetches the weights in {filename} by itself")
        return download(repo_id, filename, **options)


@after_import("peft.peft_model")
def _patch_adapters(module: Any) -> None:
    @around(module, "load_peft_weights")
    def unless_real(read: Any, folder: Any, *arguments: Any, **options: Any) -> Any:
        if str(Path(folder).resolve()) in record.facts.get("saved_folders", []):
            return read(folder, *arguments, **options)
        record.changed("the stored adapter's weights", "it started from seeded ones")
        return {}
