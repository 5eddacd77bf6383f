"""Every difference between releases of the libraries, found by probing for the feature."""

from __future__ import annotations

import collections
import contextlib
import importlib
import importlib.util
import inspect
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Callable

import accelerate
import torch
import transformers

from .imports import MODEL_TYPES
from .job import Job


def find(module: str, name: str) -> Any:
    """The module's attribute, or None if either is absent."""
    try:
        return getattr(importlib.import_module(module), name, None)
    except ImportError:
        return None


def accepts(function: Any, parameter: str) -> bool:
    return function is not None and parameter in inspect.signature(function).parameters


def features() -> Iterator[str]:
    """The packages and APIs that are present. suites/support.cpp says which a job needs."""
    for package in ("peft", "deepspeed", "bitsandbytes", "flash_attn", "trl"):
        if importlib.util.find_spec(package):
            yield package
    from transformers.models.auto import modeling_auto

    yield from (f"causal model of type {kind}" for kind in modeling_auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES)
    yield from (
        f"classifier of type {kind}" for kind in modeling_auto.MODEL_FOR_SEQUENCE_CLASSIFICATION_MAPPING_NAMES
    )
    for kind in MODEL_TYPES:
        if kind in transformers.CONFIG_MAPPING:
            classifier = transformers.MODEL_FOR_SEQUENCE_CLASSIFICATION_MAPPING[
                transformers.CONFIG_MAPPING[kind]
            ]
            if getattr(classifier, "_supports_sdpa", False):
                yield f"SDPA for {kind}"
            if can_be_split(classifier):
                yield f"automatic device map for {kind}"
    yield from (f"{option} in SFTConfig" for option in _sft_options())
    arguments = transformers.TrainingArguments
    probes: dict[str, Callable[[], Any]] = {
        "Llama 3 rotary scaling": lambda: find("transformers.modeling_rope_utils", "ROPE_INIT_FUNCTIONS"),
        "Falcon 2": lambda: hasattr(transformers.FalconConfig(), "num_ln_in_parallel_attn"),
        "accelerator_config": lambda: accepts(arguments, "accelerator_config"),
        "average_tokens_across_devices": lambda: accepts(arguments, "average_tokens_across_devices"),
        "parallelism_config": lambda: (
            accepts(arguments, "parallelism_config") and accelerate.ParallelismConfig
        ),
        "DataLoaderConfiguration": lambda: find("accelerate.utils", "DataLoaderConfiguration"),
        "FSDP2": lambda: (
            accepts(accelerate.FullyShardedDataParallelPlugin, "fsdp_version")
            and find("torch.distributed.fsdp", "fully_shard")
        ),
        "FSDP2 by default": lambda: 'get("version", 2)' in Path(inspect.getfile(arguments)).read_text(),
        "consolidated saving under FSDP2": lambda: (
            "only supports SHARDED_STATE_DICT"
            not in inspect.getsource(accelerate.FullyShardedDataParallelPlugin.set_state_dict_type)
        ),
        "fused AdamW on a CPU": lambda: torch._C._dispatch_has_kernel_for_dispatch_key(
            "aten::_fused_adamw_", "CPU"
        ),
        "rsLoRA": lambda: accepts(find("peft", "LoraConfig"), "use_rslora"),
        "all-linear": lambda: find("peft.utils", "INCLUDE_LINEAR_LAYERS_SHORTHAND"),
        "bitsandbytes on a CPU": lambda: find("bitsandbytes.backends", "cpu"),
    }
    for feature, probe in probes.items():
        try:
            present = probe()
        except (AttributeError, OSError, RuntimeError):
            present = False
        if present:
            yield feature


def _sft_options() -> list[str]:
    """Read from its source, because importing TRL patches transformers for every later job."""
    if not (spec := importlib.util.find_spec("trl")) or not spec.origin:
        return []
    source = Path(spec.origin).with_name("trainer") / "sft_config.py"
    return re.findall(r"(?m)^    (\w+): ", source.read_text()) if source.exists() else []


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


def forget_device_count() -> None:
    with contextlib.suppress(AttributeError):
        torch.cuda.device_count.cache_clear()


def store_arguments() -> dict[str, Any]:
    """The libuv server cannot take over a socket that already listens."""
    return {"use_libuv": False} if "use_libuv" in (torch.distributed.TCPStore.__init__.__doc__ or "") else {}
