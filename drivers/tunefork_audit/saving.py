"""Under `--steps all`, notes what the program saves, and hands it to the judge as the program ends."""

from __future__ import annotations

import os
import shutil
from pathlib import Path
from typing import Any

from tunefork_drivers.trace import Array

from . import record
from .patching import after_import, around

trained_weights: dict[str, Array] = {}  # after the latest update
_saves: list[tuple[Path, dict[str, Array]]] = []


def _note(path: Any, is_model: bool) -> None:
    if not isinstance(path, (str, os.PathLike)):
        return
    if is_model:
        record.facts.setdefault("saved_folders", []).append(str(Path(path).resolve()))
    if record.settings["steps"] or not trained_weights or record.rank_and_world()[0] > 0:
        return
    if is_model:
        record.facts["places"].pop("saving", None)
    record.note_caller("saving")
    _saves[:] = [*_saves[-63:], (Path(path).resolve(), trained_weights)]


def hand_over() -> None:
    """The last model that it saved, or else the last files. Both would end with the scratch layer."""
    kept = [(path, weights) for path, weights in _saves if path.exists()]
    folders = [save for save in kept if save[0].is_dir()]
    with record.own_work("copy what the program saved"):
        for index, (path, weights) in enumerate(folders[-1:] or kept[-4:]):
            copy = record.own_file(f"saved{index}")
            if path.is_dir():
                shutil.copytree(path, copy, ignore=shutil.ignore_patterns("checkpoint-*", "global_step*"))
            else:
                shutil.copy(path, copy := copy.with_name(copy.name + path.suffix))
            record.write("saved", weights, path=str(path), copy=str(copy), is_last=weights is trained_weights)
        if record.facts.get("loads_best"):
            for weights in {id(own): own for _, own in folders}.values():
                record.write("checkpoint", weights)


def _save_model(save: Any, model: Any, save_directory: Any, *arguments: Any, **options: Any) -> Any:
    options.pop("push_to_hub", None)
    result = save(model, save_directory, *arguments, **options)
    _note(save_directory, is_model=True)
    return result


@after_import("transformers.modeling_utils")
def _patch_models(module: Any) -> None:
    around(module.PreTrainedModel, "save_pretrained")(_save_model)


@after_import("peft.peft_model")
def _patch_adapters(module: Any) -> None:
    around(module.PeftModel, "save_pretrained")(_save_model)


@after_import("torch")
def _patch_torch(torch: Any) -> None:
    @around(torch, "save")
    def save(really: Any, obj: Any, f: Any, *arguments: Any, **options: Any) -> None:
        really(obj, f, *arguments, **options)
        _note(f, is_model=False)


@after_import("safetensors.torch")
def _patch_safetensors(module: Any) -> None:
    @around(module, "save_file")
    def save(really: Any, tensors: Any, filename: Any, *arguments: Any, **options: Any) -> None:
        really(tensors, filename, *arguments, **options)
        _note(filename, is_model=False)
