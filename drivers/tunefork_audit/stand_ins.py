"""Replaces what is random, and what needs a real GPU, by what the judge can follow."""

from __future__ import annotations

import sys
from typing import Any

from . import record
from .patching import after_import, around

LONG_ROW = 128  # tokens


def note_dropout() -> None:
    record.changed("dropout", "it was switched off")


@after_import("torch")
def _patch_torch(torch: Any) -> None:
    functional = torch.nn.functional

    @around(functional, "dropout")
    def keep_all(_: Any, input: Any, p: float = 0.5, training: bool = True, inplace: bool = False) -> Any:
        if p and training:
            note_dropout()
        return input

    @around(functional, "scaled_dot_product_attention")
    def on_the_cpu(attend: Any, *arguments: Any, **options: Any) -> Any:
        """Virtual GPUs have only the kernel that writes out every score, which is slow for long rows."""
        if options.pop("dropout_p", 0):
            note_dropout()
        given = [own for own in (*arguments, *options.values()) if torch.is_tensor(own)]
        devices = {own.device for own in given}
        if record.facts["devices"] != "virtual" or len(devices) > 1 or given[0].shape[-2] < LONG_ROW:
            return attend(*arguments, **options)

        def moved(own: Any) -> Any:
            return own.cpu() if torch.is_tensor(own) else own

        return attend(*map(moved, arguments), **{key: moved(own) for key, own in options.items()}).to(
            *devices
        )

    @around(torch, "compile")
    def note_compiling(compile_it: Any, *arguments: Any, **options: Any) -> Any:
        if arguments and isinstance(arguments[0], torch.nn.Module):
            record.changed("torch.compile", "the model ran uncompiled")
        return compile_it(*arguments, **options)


@after_import("peft.tuners.lora.layer")
def _patch_lora(module: Any) -> None:
    torch = sys.modules["torch"]
    generator = torch.Generator().manual_seed(0)

    @around(module.LoraLayer, "reset_lora_parameters")
    def start_off_zero(reset: Any, layer: Any, adapter: str, *arguments: Any, **options: Any) -> None:
        """While one of its two matrices is zero, the other gets no gradient."""
        reset(layer, adapter, *arguments, **options)
        for holder in (layer.lora_B, layer.lora_embedding_A):
            if (
                adapter in holder
                and not (weight := getattr(holder[adapter], "weight", holder[adapter])).is_meta
            ):
                weight.data.copy_(0.02 * torch.randn(weight.shape, generator=generator, device="cpu"))


@after_import("trl.trainer.utils")
def _patch_trl(module: Any) -> None:
    @around(module, "_use_triton")
    def only_on_real_gpus(would: Any, *arguments: Any) -> bool:
        if would(*arguments) and record.facts["devices"] != "cuda":
            record.changed("TRL's Triton kernel for the head", "TRL's torch code ran in its place")
            return False
        return bool(would(*arguments))
