"""Gives a program that asks for FlashAttention the stand-in that the suite `kernels` has."""

from __future__ import annotations

import inspect
import sys
from typing import Any

from .patching import after_import, around


def can_stand_in() -> bool:
    """Older releases bind the functions in each model's own file."""
    return hasattr(sys.modules.get("transformers.modeling_flash_attention_utils"), "_flash_varlen_fn")


@after_import("transformers.modeling_flash_attention_utils")
def _supply(module: Any) -> None:
    if can_stand_in():
        from tunefork_drivers.user_code.plain_flash_attention import supply_flash_functions

        supply_flash_functions(module)


@after_import("transformers.modeling_utils")
def _accept(module: Any) -> None:
    @around(module.PreTrainedModel, "_check_and_adjust_attn_implementation")
    def accept(check: Any, model: Any, attn_implementation: Any, *arguments: Any, **options: Any) -> Any:
        if "flash" in str(attn_implementation) and can_stand_in() and model._supports_flash_attn:
            return "flash_attention_2"
        return check(model, attn_implementation, *arguments, **options)


@after_import("transformers.utils.import_utils")
def _be_available(module: Any) -> None:
    """Front ends ask before they load. Older releases, and remote code, would then import the package."""
    if "kernels_fallback_ok" not in inspect.signature(module.is_flash_attn_2_available).parameters:
        return
    really = module.is_flash_attn_2_available

    def is_available(*arguments: Any, **options: Any) -> bool:
        is_remote = sys._getframe(1).f_globals["__name__"].startswith("transformers_modules")
        return bool(really(*arguments, **options)) if is_remote else True

    module.is_flash_attn_2_available = is_available
