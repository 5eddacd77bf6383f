"""Imports, once, all that jobs would otherwise each import for themselves."""

from __future__ import annotations

import contextlib
import importlib

MODEL_TYPES = ("llama", "mistral", "qwen2", "qwen3", "falcon", "gpt_bigcode", "gpt2", "bert")

# A job that needs one of these and cannot import it fails by itself, with the reason.
LOADED_LAZILY = (
    "peft",
    "deepspeed",
    "bitsandbytes",
    "torch._dynamo",
    "torch.distributed.checkpoint",
    "torch.distributed.checkpoint.state_dict",
    "torch.distributed.fsdp",
    "torch.distributed.tensor",
    "torch.fx.experimental.symbolic_shapes",
    "torch.profiler._cupti_monitor",
    "transformers.integrations.deepspeed",
    "transformers.models.auto.tokenization_auto",
    *(f"transformers.models.{kind}.modeling_{kind}" for kind in MODEL_TYPES),
)


def import_libraries() -> None:
    for module in ("torch", "accelerate", "transformers.trainer", "transformers.models.auto.modeling_auto"):
        importlib.import_module(module)
    for module in LOADED_LAZILY:
        with contextlib.suppress(Exception):
            importlib.import_module(module)
    importlib.import_module(".tasks", __package__)
    _warm_up()


def _warm_up() -> None:
    """The first look at an auto class's table imports a configuration module for every model there is."""
    import transformers

    for auto in (transformers.AutoModelForCausalLM, transformers.AutoModelForSequenceClassification):
        with contextlib.suppress(Exception):
            auto._model_mapping.keys()
