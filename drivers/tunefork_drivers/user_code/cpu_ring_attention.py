from __future__ import annotations

import importlib
from typing import Any

import torch


def attend_in_a_ring_without_gpus() -> None:
    """torch passes keys around its ring only for a GPU's kernels, so the CPU's kernel poses as one."""
    aten = torch.ops.aten

    def forward(
        query: Any,
        key: Any,
        value: Any,
        bias: Any,
        _: bool,
        rate: float = 0.0,
        causal: bool = False,
        *,
        scale: Any = None,
    ) -> Any:
        results = aten._scaled_dot_product_flash_attention_for_cpu(
            query, key, value, rate, causal, attn_mask=bias, scale=scale
        )
        return *results, torch.tensor(0), torch.tensor(0)  # in place of the generator's state

    def backward(gradient: Any, *saved: Any, scale: Any = None) -> Any:
        query, key, value, bias, output, log_sums, _, _, rate, _, *causal = saved
        gradients = aten._scaled_dot_product_flash_attention_for_cpu_backward(
            gradient.contiguous(),
            query,
            key,
            value,
            output,
            log_sums,
            rate,
            any(causal),
            attn_mask=bias,
            scale=scale,
        )
        return *gradients, None

    def scaled_dot_product_attention(
        query: Any,
        key: Any,
        value: Any,
        attn_mask: Any = None,
        dropout_p: float = 0.0,
        is_causal: bool = False,
        scale: Any = None,
    ) -> Any:
        return aten._scaled_dot_product_efficient_attention(
            query, key, value, attn_mask, True, dropout_p, is_causal, scale=scale
        )[0]

    libraries.append(torch.library.Library("aten", "IMPL"))
    device = "CUDA" if torch.cuda.is_available() else "CPU"
    libraries[-1].impl("_scaled_dot_product_efficient_attention", forward, device)
    libraries[-1].impl("_scaled_dot_product_efficient_attention_backward", backward, device)
    torch.nn.functional.scaled_dot_product_attention = scaled_dot_product_attention
    sdpa: Any = importlib.import_module("transformers.integrations.sdpa_attention")
    sdpa.use_gqa_in_sdpa = lambda *_, **__: False  # which that kernel lacks


libraries: list[Any] = []  # torch drops a kernel with the library that holds it
