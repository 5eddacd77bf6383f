"""Imports, once, all that jobs would otherwise each import for themselves."""

from __future__ import annotations

import contextlib
import functools
import importlib
import importlib.metadata
import linecache
import os
import re
from typing import Callable

from . import hub_kernels

MODEL_TYPES = os.environ.get("TUNEFORK_MODEL_TYPES", "").split()  # those that the reference has


def modeling_module(kind: str) -> str:
    """The text part of a model of images and text lives with the whole."""
    folder = kind.removesuffix("_text")
    return f"transformers.models.{folder}.modeling_{folder}"


REQUIRED = ("accelerate", "transformers.trainer", "transformers.models.auto.modeling_auto")

# A job that needs one of these and cannot import it is a crash, with the reason.
LOADED_LAZILY = (
    "peft",
    "deepspeed",
    "bitsandbytes",
    "peft.tuners.lora.bnb",
    "peft.utils.transformers_weight_conversion",
    "deepspeed.module_inject.auto_ep_config",
    "deepspeed.module_inject.auto_ep_layer",
    "deepspeed.runtime.superoffload.superoffload_stage3",
    "deepspeed.runtime.zero.muon.muon_optimizer",
    "torch._dynamo",
    "torch.distributed.algorithms.ddp_comm_hooks",
    "torch.distributed.checkpoint",
    "torch.distributed.checkpoint.state_dict",
    "torch.distributed.fsdp",
    "torch.distributed.tensor",
    "torch.fx.experimental.symbolic_shapes",
    "torch.profiler._cupti_monitor",
    "torch.utils.serialization",
    "transformers.integrations.deepspeed",
    "transformers.models.auto.tokenization_auto",
    *map(modeling_module, MODEL_TYPES),
)


def on_gpus() -> bool:
    """Real or virtual."""
    return os.environ.get("TUNEFORK_DEVICES", "cpu") != "cpu"


def import_libraries(will_fork: bool, import_drivers: Callable[[], object]) -> list[str]:
    """Returns the modules that are left to the jobs, because importing them would start CUDA."""
    _remember_more()
    from . import forking  # imports torch

    if forking.on_real_gpus():
        from virtual_gpus.compiled_kernels import hide_gpus_from_deepspeed_survey

        hide_gpus_from_deepspeed_survey()
    steps: dict[str, Callable[[], object]] = {"kernels": hub_kernels.guard}
    for module in REQUIRED:
        steps[module] = functools.partial(importlib.import_module, module)
    for module in (*LOADED_LAZILY, *["liger_kernel.transformers.monkey_patch"] * on_gpus()):
        steps[module] = functools.partial(_import_if_possible, module)
    steps["tunefork's drivers"] = import_drivers
    steps["the libraries' tables"] = _warm_up
    if will_fork and forking.on_real_gpus():
        return forking.take_unless_they_start_cuda(steps)
    for step in steps.values():
        step()
    return []


def _import_if_possible(module: str) -> None:
    with contextlib.suppress(Exception):
        importlib.import_module(module)


def _remember_more() -> None:
    """Every job would compile the same patterns and read the same packages' metadata again."""
    vars(re)["_MAXCACHE"] = 1 << 13
    for name in ("metadata", "version", "entry_points"):
        setattr(importlib.metadata, name, functools.cache(getattr(importlib.metadata, name)))


def _warm_up() -> None:
    """Builds the constant tables that the libraries build on first use, which takes longer than a job."""
    import torch
    import transformers

    def conversions() -> None:
        from transformers.conversion_mapping import get_checkpoint_conversion_mapping

        get_checkpoint_conversion_mapping("llama")

    def sources() -> None:
        """torch notes the call stack with each seed that it sets, and reads the files on it for that."""
        for name in ("transformers.trainer", "transformers.trainer_utils", "torch.random", "torch.cuda"):
            linecache.getlines(str(importlib.import_module(name).__file__))

    for build in (
        lambda: importlib.metadata.entry_points(group="torch.distributed.backends"),
        sources,
        lambda: transformers.AutoModelForCausalLM._model_mapping.keys(),
        lambda: transformers.AutoModelForSequenceClassification._model_mapping.keys(),
        lambda: torch._dynamo.trace_rules.get_torch_obj_rule_map(),
        conversions,
    ):
        with contextlib.suppress(Exception):
            build()
