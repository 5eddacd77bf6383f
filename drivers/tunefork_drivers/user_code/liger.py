from __future__ import annotations

import importlib


def apply_liger(model_type: str, switches: dict[str, bool]) -> None:
    """Patches the classes, as `AutoLigerKernelForCausalLM` does before it loads a model."""
    patches = importlib.import_module("liger_kernel.transformers.monkey_patch")
    patches._apply_liger_kernel(model_type, **switches)
