"""How the drivers meet the differences between releases. probes.py finds what a release lacks outright."""

from __future__ import annotations

import inspect
from typing import Any

import torch
import transformers

from .job import Job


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


def stored_names(job: Job, name: str) -> list[str]:
    """The checkpoint's tensors that a parameter holds, in order. Newer releases fuse Mixtral's experts."""
    if job.shape.architecture != "mixtral" or ".mlp." not in name:
        return [name]
    module, _, last = name.replace(".mlp.", ".block_sparse_moe.").rpartition(".")
    fused = {"gate_up_proj": ("w1", "w3"), "down_proj": ("w2",)}.get(last)
    if not fused:
        return [f"{module}.{last}"]
    return [f"{module}.{expert}.{part}.weight" for expert in range(job.shape.experts) for part in fused]


def respell(expression: dict[str, Any]) -> None:
    """Gives a call's arguments the form that this release's users write, where it has a newer one."""
    keywords = expression.get("keywords", {})
    if "torch_dtype" in keywords and _calls_it_dtype():
        keywords["dtype"] = keywords.pop("torch_dtype")
    if "fsdp" in keywords and hasattr(transformers.TrainingArguments, "_apply_legacy_fsdp_to_config"):
        keywords["fsdp"] = {"value": True}  # a switch beside `fsdp_config`, in place of words


def _calls_it_dtype() -> bool:
    return isinstance(getattr(transformers.PretrainedConfig, "torch_dtype", None), property)


def store_arguments() -> dict[str, Any]:
    """The libuv server cannot take over a socket that already listens."""
    return {"use_libuv": False} if "use_libuv" in (torch.distributed.TCPStore.__init__.__doc__ or "") else {}
