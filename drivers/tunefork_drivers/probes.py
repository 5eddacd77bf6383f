"""Finds the packages and APIs that a stack has. records/feature.cpp has the same names.

A feature is absent only if there is no such package, name or parameter. A probe that raises is reported.
"""

from __future__ import annotations

import importlib
import importlib.metadata
import importlib.util
import inspect
import json
import os
import re
import sys
import traceback
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any, Callable

import accelerate
import torch
import transformers
from transformers.models.auto import modeling_auto

from .imports import MODEL_TYPES, modeling_module, on_gpus
from .launches import liger_patches, liger_switches
from .versions import accepts, can_be_split, split_packing_name

Probe = Callable[[], Any]
# What a model with each head is called, its Auto class's task, and how its classes end if no other head's do.
HEADS = (
    ("causal model", "CAUSAL_LM", "ForCausalLM|LMHeadModel"),
    ("classifier", "SEQUENCE_CLASSIFICATION", "ForSequenceClassification"),
    ("token classifier", "TOKEN_CLASSIFICATION", "ForTokenClassification"),
    ("masked language model", "MASKED_LM", "ForMaskedLM"),
    ("encoder-decoder", "SEQ_TO_SEQ_CAUSAL_LM", ""),
    ("model of images and text", "IMAGE_TEXT_TO_TEXT", ""),
)

ALIGNMENT_CONFIGS = ("DPOConfig", "ORPOConfig", "KTOConfig", "RewardConfig", "GRPOConfig")


class DoesNotImport(Exception):
    """The module is installed, and the cause of this exception is why it does not import."""


def survey() -> dict[str, Any]:
    """The "features" that are present, and for each that is "broken" what its probe raised."""
    parts = [
        _try_each({**_packages(), **_model_types(), **_apis(), **_kernels()}),
        _try_options("transformers", "TrainingArguments"),
        _try_options("transformers.training_args", "OptimizerNames"),
        _try_options("transformers", "SchedulerType"),
        _try_options("transformers.distributed", "DistributedConfig"),
        _try_options("peft", "LoraConfig"),
        _try_lora_starts(),
        _try_liger(),
    ]
    if "trl" in parts[0]["features"]:
        parts.append(_try_trl_in_a_child())  # importing TRL patches transformers for every later job
    return _joined(parts)


def _joined(parts: list[dict[str, Any]]) -> dict[str, Any]:
    return {
        "features": [feature for part in parts for feature in part["features"]],
        "broken": {feature: account for part in parts for feature, account in part["broken"].items()},
    }


def _try_each(probes: dict[str, Probe]) -> dict[str, Any]:
    present, broken = [], {}
    for feature, probe in probes.items():
        try:
            if probe():
                present.append(feature)
        except DoesNotImport as error:
            broken[feature] = _account(error.__cause__ or error, module=str(error))
        except Exception as error:
            broken[feature] = _account(error)
    return {"features": sorted(present), "broken": broken}


def _account(error: BaseException, module: str = "") -> dict[str, str]:
    texts = {
        "module": module,
        "exception": f"{type(error).__name__}: {str(error).strip()}".splitlines()[0],
        "traceback": "".join(traceback.format_exception(type(error), error, error.__traceback__)),
    }
    return {key: text.encode(errors="replace").decode() for key, text in texts.items()}


def _is_installed(package: str) -> bool:
    """Also if only its metadata is left, which is a broken installation and no absent one."""
    if package in sys.modules:
        return sys.modules[package] is not None
    return bool(importlib.util.find_spec(package) or any(importlib.metadata.distributions(name=package)))


def _find(module: str, name: str) -> Any:
    """The module's attribute, or None if there is no such package, module or name."""
    package = module.partition(".")[0]
    if not _is_installed(package):
        return None
    try:
        importlib.import_module(package)
        if not importlib.util.find_spec(module):
            return None
        imported = importlib.import_module(module)
        # A lazy module lists a name before it has imported it, and hasattr would hide an error in that.
        is_listed = name in vars(imported) or name in vars(imported).get("__all__", ())
        return getattr(imported, name) if is_listed else None
    except Exception as error:
        raise DoesNotImport(module) from error


def _packages() -> dict[str, Probe]:
    """A job that needs one which does not import crashes by itself."""
    names: tuple[str, ...] = ("peft", "deepspeed", "bitsandbytes", "flash_attn", "kernels", "trl", "torchao")
    names += ("triton", "liger_kernel", "cut_cross_entropy")
    return {package: partial(_is_installed, package) for package in names}


def _model_types() -> dict[str, Probe]:
    probes: dict[str, Probe] = {}
    for head, task, classes in HEADS:
        mapping = getattr(modeling_auto, f"MODEL_FOR_{task}_MAPPING_NAMES", {})
        for kind, name in _unmapped(classes, mapping) if classes else ():
            probes[f"{head} of type {kind}"] = partial(_refuse_unmapped, name, kind)
        probes.update({f"{head} of type {kind}": lambda: True for kind in mapping})
    for kind in MODEL_TYPES:
        if name := modeling_auto.MODEL_FOR_SEQUENCE_CLASSIFICATION_MAPPING_NAMES.get(kind):
            model = partial(_find, modeling_module(kind), name)
            probes[f"SDPA for {kind}"] = partial(lambda find: getattr(find(), "_supports_sdpa", False), model)
            probes[f"automatic device map for {kind}"] = partial(lambda find: can_be_split(find()), model)
    return probes


def _unmapped(classes: str, mapping: dict[str, str]) -> Iterable[tuple[str, str]]:
    """The types and classes that transformers exports, and that its Auto class has lost."""
    mapped = set(mapping.values())
    for name, module in getattr(transformers, "_class_to_module", {}).items():
        if name not in mapped and re.search(f"({classes})$", name) and module.startswith("models."):
            folder = module.split(".")[1]
            yield from ((kind, name) for kind in (folder, folder.replace("_", "-")))


def _refuse_unmapped(name: str, kind: str) -> None:
    raise LookupError(f"transformers has {name}, and its Auto class does not map {kind} to it")


def _apis() -> dict[str, Probe]:
    def fsdp_plugin() -> Any:
        return accelerate.FullyShardedDataParallelPlugin

    return {
        "Llama 3 rotary scaling": lambda: _find("transformers.modeling_rope_utils", "ROPE_INIT_FUNCTIONS"),
        "Falcon 2": lambda: hasattr(_find("transformers", "FalconConfig")(), "num_ln_in_parallel_attn"),
        "parallelism_config": lambda: (
            accepts(transformers.TrainingArguments, "parallelism_config")
            and _find("accelerate", "ParallelismConfig")
        ),
        "Ulysses": lambda: (
            _find("accelerate.utils", "DeepSpeedSequenceParallelConfig")
            and hasattr(transformers.Trainer, "get_sp_size")
        ),
        # Other releases keep each rank's part in a plain tensor, which does not say how it was split.
        "tensor parallelism on DTensors, which tunefork can read": lambda: (
            not _find("transformers.integrations.tensor_parallel", "gather_full_tensor")
        ),
        "DataLoaderConfiguration": lambda: _find("accelerate.utils", "DataLoaderConfiguration"),
        "FSDP2": lambda: (
            accepts(fsdp_plugin(), "fsdp_version") and _find("torch.distributed.fsdp", "fully_shard")
        ),
        "FSDP2 by default": lambda: (
            'get("version", 2)' in Path(inspect.getfile(transformers.TrainingArguments)).read_text()
        ),
        "consolidated saving under FSDP2": lambda: (
            "only supports SHARDED_STATE_DICT" not in inspect.getsource(fsdp_plugin().set_state_dict_type)
        ),
        "fused AdamW on a CPU": lambda: (
            hasattr(torch, "_fused_adamw_")
            and torch._C._dispatch_has_kernel_for_dispatch_key("aten::_fused_adamw_", "CPU")
        ),
        "all-linear": lambda: _find("peft.utils", "INCLUDE_LINEAR_LAYERS_SHORTHAND"),
        "bitsandbytes on a CPU": _bitsandbytes_has_cpu_backend,
        "optimizers of bitsandbytes on a CPU": _bitsandbytes_optimizes_on_cpu,
        "Muon": lambda: hasattr(torch.optim, "Muon"),
        "DataCollatorWithFlattening": lambda: _find("transformers", "DataCollatorWithFlattening"),
        "WarmupLR that takes its rates from the optimizer": _deepspeed_takes_optimizer_rates,
    }


def _kernels() -> dict[str, Probe]:
    """By how torch was built, since asking a GPU would initialise CUDA."""

    def backend(name: str) -> bool:
        return hasattr(_find("torch.nn.attention", "SDPBackend"), name)

    def layers_take_hub_kernels() -> bool:
        # Some releases read USE_HUB_KERNELS as they are imported, and then mark no layer.
        return hasattr(_find("transformers.models.llama.modeling_llama", "LlamaRMSNorm"), "kernel_layer_name")

    return {
        "sdpa_kernel": lambda: _find("torch.nn.attention", "sdpa_kernel"),
        "flash kernel in its build of torch": getattr(
            torch.backends.cuda, "is_flash_attention_available", torch.backends.cuda.is_built
        ),
        # On ROCm, torch answers for MIOpen under cuDNN's name, and transformers refuses TF32.
        "cuDNN kernel in its build of torch": lambda: (
            not torch.version.hip and torch.backends.cudnn.is_available() and backend("CUDNN_ATTENTION")
        ),
        "FlashAttention path whose kernels can be replaced": lambda: (
            _find("transformers.modeling_flash_attention_utils", "_lazy_imports")
            and hasattr(transformers.modeling_flash_attention_utils, "_flash_varlen_fn")
        ),
        "Triton kernels for the head in TRL": lambda: any(_files_of("trl", "kernels/*logprob*.py")),
        "switch that turns torch.compile off": lambda: hasattr(torch.compiler, "set_stance"),
        "TF32 in its build of torch": lambda: not torch.version.hip,
        "Hub kernels that one job can switch on": lambda: (
            _find("kernels", "get_loaded_kernels") and layers_take_hub_kernels()
        ),
    }


def _files_of(package: str, pattern: str) -> Iterable[Path]:
    """Without importing it."""
    spec = importlib.util.find_spec(package) if _is_installed(package) else None
    return Path(spec.origin).parent.glob(pattern) if spec and spec.origin else ()


def _try_liger() -> dict[str, Any]:
    """Its switches for each type of model. No job on a CPU needs them."""
    offered: list[str] = []

    def read_switches() -> None:
        if on_gpus() and _find("liger_kernel.transformers.monkey_patch", "MODEL_TYPE_TO_APPLY_LIGER_FN"):
            for kind in liger_patches():
                offered.extend(f"{name} of Liger for {kind}" for name in ("kernels", *liger_switches(kind)))

    found = _try_each({"Liger's patches": read_switches})
    found["features"] += offered
    return found


def _bitsandbytes_has_cpu_backend() -> bool:
    """By its files, since a release without one may rightly refuse to import where there is no GPU."""
    if not _is_installed("bitsandbytes"):
        return False
    spec = importlib.util.find_spec("bitsandbytes")
    if not spec or not spec.origin:
        raise DoesNotImport("bitsandbytes") from ModuleNotFoundError(
            "its metadata is there, and its code is not"
        )
    return any(Path(spec.origin).parent.glob("backends/cpu*"))


def _bitsandbytes_optimizes_on_cpu() -> bool:
    files = _files_of("bitsandbytes", "backends/cpu/*.py") if _bitsandbytes_has_cpu_backend() else ()
    return any("optimizer_update_8bit" in file.read_text() for file in files)


def _deepspeed_takes_optimizer_rates() -> bool:
    """By its source, since importing DeepSpeed takes seconds. The default was once 0.001."""
    files = _files_of("deepspeed", "runtime/lr_schedules.py")
    return any(re.search(r"warmup_max_lr[^=\n]*= None", file.read_text()) for file in files)


def _try_lora_starts() -> dict[str, Any]:
    """The words that LoraConfig's annotation lists."""
    starts: list[str] = []

    def read_starts() -> None:
        if config := _find("peft", "LoraConfig"):
            starts.extend(re.findall(r"['\"](\w+)['\"]", str(config.__annotations__["init_lora_weights"])))

    found = _try_each({"init_lora_weights": read_starts})
    found["features"] += [f"{start} in init_lora_weights" for start in starts]
    return found


def _try_sft_config() -> dict[str, Any]:
    found = _try_options("trl", "SFTConfig")
    if "SFTConfig" in found["features"] and split_packing_name():
        found["features"].append("packing that splits long documents")
    if "loss_type in SFTConfig" in found["features"]:
        documented = re.findall(r'"(\w*nll|dft)"', _find("trl", "SFTConfig").__doc__)
        found["features"] += [f"{loss} in loss_type" for loss in dict.fromkeys(documented)]
    return found


def _try_processing_class() -> dict[str, Any]:
    try:
        present = accepts(_find("trl", "SFTTrainer"), "processing_class")
    except DoesNotImport:  # a job then crashes by itself
        present = True
    return {"features": ["processing_class in TRL's trainers"] * present, "broken": {}}


def _try_alignment_config(name: str) -> dict[str, Any]:
    """Its fields, and the words that its documentation quotes as their values."""
    options: list[str] = []

    def read_options() -> Any:
        moved = f"trl.experimental.{name.removesuffix('Config').lower()}"
        kind = _find("trl", name) or (_find("trl.experimental", "__name__") and _find(moved, name))
        if kind:
            options.extend(kind.__dataclass_fields__)
            source = "".join(
                inspect.getsource(own) for own in kind.__mro__ if own.__module__.startswith("trl.")
            )
            source += Path(inspect.getfile(kind)).read_text()  # some values are those of an enum beside it
            options.extend(f'"{word}"' for word in set(re.findall(r"[\"'`](\w+)(?=[\"'`])", source)))
            trainer = Path(inspect.getfile(kind).replace("_config.py", "_trainer.py"))
            if trainer.exists() and "import LigerFusedLinear" in trainer.read_text():
                options.append("loss of Liger")
            if "max_prompt_length" not in options:
                options.append("one limit for a row's length")
        return kind

    found = _try_each({name: read_options})
    found["features"] += [f"{option} in {name}" for option in options]
    return found


def _try_options(module: str, name: str) -> dict[str, Any]:
    """Each field of a dataclass, or value of an enum, is a feature."""
    options: list[str] = []

    def read_options() -> Any:
        if kind := _find(module, name):
            options.extend(getattr(kind, "__dataclass_fields__", None) or (own.value for own in kind))
        return kind

    found = _try_each({name: read_options})
    found["features"] += [f"{option} in {name}" for option in options]
    return found


def _try_trl_in_a_child() -> Any:
    reading, writing = os.pipe()
    child = os.fork()
    if child == 0:
        try:
            with os.fdopen(writing, "w") as pipe:
                configs = [_try_sft_config(), *map(_try_alignment_config, ALIGNMENT_CONFIGS)]
                json.dump(_joined([*configs, _try_processing_class()]), pipe)
        finally:
            os._exit(0)
    os.close(writing)
    with os.fdopen(reading) as pipe:
        answer = pipe.read()
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    ended = _account(ChildProcessError(f"it ended the process, with status {status}"), module="trl")
    return (
        json.loads(answer)
        if answer
        else {"features": [], "broken": dict.fromkeys(("SFTConfig", *ALIGNMENT_CONFIGS), ended)}
    )
