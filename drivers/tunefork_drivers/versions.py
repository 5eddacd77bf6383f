"""How the drivers meet the differences between releases. probes.py finds what a release lacks outright."""

from __future__ import annotations

import functools
import importlib
import importlib.util
import inspect
from typing import Any

import torch
import transformers

from .user_code import trl_class


def accepts(kind: Any, parameter: str) -> bool:
    """A dataclass keeps its fields when a wrapper hides the signature of its constructor."""
    if kind is None:
        return False
    return (
        parameter in getattr(kind, "__dataclass_fields__", ())
        or parameter in inspect.signature(kind).parameters
    )


def offers_load_balancing(config: Any) -> bool:
    """Whether its class has the setting. The config itself also keeps any key that it was given."""
    kinds = {type(config), type(getattr(config, "text_config", None) or config)}
    return any(accepts(kind, "router_aux_loss_coef") for kind in kinds)


def can_be_split(model: Any) -> bool:
    """Older releases split only the models that say where they may be cut."""
    return not hasattr(model, "_get_no_split_modules") or model._no_split_modules is not None


def _parameter_wrapper() -> Any:
    if not importlib.util.find_spec("peft"):
        return None
    return getattr(importlib.import_module("peft.tuners.lora"), "ParamWrapper", None)


def adapts_parameters() -> bool:
    """Whether LoRA can go on experts that are slices of one parameter."""
    return _parameter_wrapper() is not None


def adapts_transposed(experts: Any) -> bool:
    """Whether LoRA reads their weights as [experts, in, out]. Older releases of peft read all so."""
    return getattr(experts, "is_transposed", False) or not _peft_asks_if_transposed()


@functools.cache
def _peft_asks_if_transposed() -> bool:
    return "is_transposed" in inspect.getsource(_parameter_wrapper().update_layer)


def respell(expression: dict[str, Any]) -> None:
    """Gives a call's arguments the form that this release's users write, where it has another."""
    keywords = expression.get("keywords", {})
    for inner in keywords.values():
        respell(inner)
    if "torch_dtype" in keywords and _calls_it_dtype():
        keywords["dtype"] = keywords.pop("torch_dtype")
    if "fsdp" in keywords and hasattr(transformers.TrainingArguments, "_apply_legacy_fsdp_to_config"):
        keywords["fsdp"] = {"value": True}  # a switch beside `fsdp_config`, in place of words
    if "target_parameters" in keywords and not adapts_parameters():  # it would be empty
        del keywords["target_parameters"]
    if "use_liger_loss" in keywords and not accepts(trl_class(expression["call"]), "use_liger_loss"):
        del keywords["use_liger_loss"]  # `use_liger_kernel` then means it
    if expression.get("call") == "trl.SFTConfig":
        _respell_sft_config(keywords)
    if expression.get("call") == "SFTTrainer" and not accepts(_trl().SFTTrainer, "processing_class"):
        keywords["tokenizer"] = keywords.pop("processing_class")


def _trl() -> Any:
    return importlib.import_module("trl")


def _respell_sft_config(keywords: dict[str, Any]) -> None:
    config = _trl().SFTConfig
    if "max_length" in keywords and not accepts(config, "max_length"):
        keywords["max_seq_length"] = keywords.pop("max_length")
    if not accepts(config, "packing_strategy"):  # there was only `wrapped`
        keywords.pop("packing_strategy", None)
    elif keywords.get("packing_strategy") == {"value": "bfd_split"}:
        keywords["packing_strategy"] = {"value": split_packing_name()}
    if not accepts(config, "completion_only_loss"):  # a job that needs a mask is not run there
        keywords.pop("completion_only_loss", None)


def split_packing_name() -> str:
    """Empty if this release cannot split long documents as it packs them."""
    documented = _trl().SFTConfig.__doc__
    return next((name for name in ("bfd_split", "bfd-requeue") if name in documented), "")


def _calls_it_dtype() -> bool:
    return isinstance(getattr(transformers.PretrainedConfig, "torch_dtype", None), property)


def store_arguments() -> dict[str, Any]:
    """The libuv server cannot take over a socket that already listens."""
    return {"use_libuv": False} if "use_libuv" in (torch.distributed.TCPStore.__init__.__doc__ or "") else {}
