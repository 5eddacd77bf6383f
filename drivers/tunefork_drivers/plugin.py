"""The user's --plugin: a Python file that may patch the libraries, and supply parts of the job."""

from __future__ import annotations

import importlib.machinery
import importlib.util
import os
import sys
from typing import Any

import transformers

from .job import Job

NAME = "tunefork_plugin"


def load() -> None:
    if not (path := os.environ.get("TUNEFORK_PLUGIN")):
        return
    sys.path.insert(0, os.path.dirname(path))
    sys.dont_write_bytecode = True
    loader = importlib.machinery.SourceFileLoader(NAME, path)
    spec = importlib.machinery.ModuleSpec(NAME, loader, origin=path)
    spec.has_location = True
    sys.modules[NAME] = importlib.util.module_from_spec(spec)
    loader.exec_module(sys.modules[NAME])


def _names() -> dict[str, Any]:
    return vars(sys.modules[NAME]) if NAME in sys.modules else {}


def replacements(job: Job) -> dict[str, Any]:
    """What the file supplies, under the names that a job's calls use."""
    supplied = {"transformers.Trainer": _trainer_class(), "collator": _collator(job)}
    return {name: own for name, own in supplied.items() if own is not None}


def _trainer_class() -> Any:
    """The last subclass of Trainer that the file defines or imports."""
    base = transformers.trainer.Trainer
    found = [kind for kind in _names().values() if isinstance(kind, type) and issubclass(kind, base)]
    return next((kind for kind in reversed(found) if kind is not base), None)


def _collator(job: Job) -> Any:
    if make := _names().get("make_collator"):
        tokenizer = transformers.PreTrainedTokenizerFast(
            tokenizer_file=f"{job.paths.tokenizer}/tokenizer.json",
            pad_token=f"t{job.pad_id or 0}",
            eos_token="t2",
            padding_side=job.padding,
            model_input_names=["input_ids", "attention_mask"],
        )
        return make(tokenizer)
    return _names().get("collator")


def patched(model: Any) -> Any:
    replaced = _names().get("patch_model", lambda _: None)(model)
    return model if replaced is None else replaced
