"""How the drivers meet the differences between releases. probes.py finds what a release lacks outright."""

from __future__ import annotations

import collections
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


def offers_balance(config: Any) -> bool:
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


def dtype_argument(dtype: torch.dtype) -> dict[str, Any]:
    renamed = isinstance(getattr(transformers.PretrainedConfig, "torch_dtype", None), property)
    return {"dtype" if renamed else "torch_dtype": dtype}


def fsdp_option(version: int, shard: str, wraps: bool, offload: bool) -> Any:
    """TrainingArguments' `fsdp`: words in older releases, and a switch beside `fsdp_config` in newer."""
    if hasattr(transformers.TrainingArguments, "_apply_legacy_fsdp_to_config"):
        return True
    # FSDP2's hybrid sharding comes from the device mesh.
    words = ["full_shard" if version == 2 and shard == "hybrid_shard" else shard]
    return " ".join(words + ["auto_wrap"] * wraps + ["offload"] * offload)


def deepspeed_operators() -> Any:
    """The operators that DeepSpeed may compile. Newer releases take seconds to find out; these get none."""
    import deepspeed

    return vars(deepspeed.ops).setdefault("__compatible_ops__", collections.defaultdict(bool))


def store_arguments() -> dict[str, Any]:
    """The libuv server cannot take over a socket that already listens."""
    return {"use_libuv": False} if "use_libuv" in (torch.distributed.TCPStore.__init__.__doc__ or "") else {}
