"""Imports, once, all that jobs would otherwise each import for themselves."""

from __future__ import annotations

import contextlib
import functools
import importlib
import os
from typing import Callable

from . import caches, hub_kernels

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
    caches.enlarge()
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
    steps["the libraries' tables"] = caches.fill
    if will_fork and forking.on_real_gpus():
        return forking.take_unless_they_start_cuda(steps)
    for step in steps.values():
        step()
    return []


def _import_if_possible(module: str) -> None:
    with contextlib.suppress(Exception):
        importlib.import_module(module)
