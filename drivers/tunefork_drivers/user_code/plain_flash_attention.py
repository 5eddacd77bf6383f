from __future__ import annotations

import importlib
from typing import Any

import torch
import transformers


def flash_attn_func(
    q: Any,
    k: Any,
    v: Any,
    dropout_p: float = 0.0,
    softmax_scale: float | None = None,
    causal: bool = False,
    window_size: tuple[int, int] = (-1, -1),
    softcap: float = 0.0,
    s_aux: Any = None,
) -> Any:
    """Of [rows, tokens, heads, size]. `s_aux` holds each head's attention sink."""
    return plain_attention(q, k, v, softmax_scale, causal, window_size, softcap, s_aux)


def plain_attention(
    q: Any,
    k: Any,
    v: Any,
    softmax_scale: float | None,
    causal: bool,
    window_size: tuple[int, int],
    softcap: float,
    s_aux: Any,
) -> Any:
    q, k, v = (own.transpose(1, 2).repeat_interleave(q.shape[2] // own.shape[2], 1) for own in (q, k, v))
    queries, keys = (torch.arange(-own.shape[2], 0, device=q.device) for own in (q, k))
    behind = queries[:, None] - keys
    left, right = (len(keys) if side < 0 else side for side in window_size)
    visible = (behind <= left) & (behind >= (0 if causal else -right))
    if not softcap and s_aux is None:
        attend = torch.nn.functional.scaled_dot_product_attention
        return attend(q, k, v, attn_mask=visible, scale=softmax_scale).transpose(1, 2)
    scores = q @ k.mT * (softmax_scale or q.shape[-1] ** -0.5)
    scores = (softcap * (scores / softcap).tanh() if softcap else scores).masked_fill(~visible, -torch.inf)
    if s_aux is not None:
        scores = torch.cat([scores, s_aux.view(1, -1, 1, 1).expand(*scores.shape[:3], 1)], -1)
    return (scores.softmax(-1)[..., : len(keys)] @ v).transpose(1, 2)


def flash_attn_varlen_func(
    q: Any,
    k: Any,
    v: Any,
    cu_seqlens_q: Any,
    cu_seqlens_k: Any,
    max_seqlen_q: int = 0,
    max_seqlen_k: int = 0,
    dropout_p: float = 0.0,
    softmax_scale: float | None = None,
    causal: bool = False,
    window_size: tuple[int, int] = (-1, -1),
    softcap: float = 0.0,
    s_aux: Any = None,
) -> Any:
    """Of [tokens, heads, size], with the documents end to end."""
    pieces = (
        own[None].tensor_split(ends.tolist()[1:-1], 1)
        for own, ends in ((q, cu_seqlens_q), (k, cu_seqlens_k), (v, cu_seqlens_k))
    )
    options = (softmax_scale, causal, window_size, softcap, s_aux)
    return torch.cat([plain_attention(q, k, v, *options)[0] for q, k, v in zip(*pieces)])


def supply_flash_functions(utilities: Any) -> None:
    """`utilities` is transformers.modeling_flash_attention_utils."""
    for_caches = [None] if hasattr(utilities, "_flash_with_kvcache_fn") else []
    padding = utilities._pad_input, utilities._unpad_input
    utilities._lazy_imports = lambda *_, **__: (
        flash_attn_func,
        flash_attn_varlen_func,
        *for_caches,
        *padding,
    )


def stand_in_for_flash_attention() -> None:
    """Plain torch in place of its two kernels, so that transformers' own code for them still runs.

    SDPA could not take their place: it reads masks and packed rows differently.
    """
    supply_flash_functions(importlib.import_module("transformers.modeling_flash_attention_utils"))
    check = transformers.PreTrainedModel._check_and_adjust_attn_implementation

    def accept(model: Any, attn_implementation: Any, *arguments: Any, **options: Any) -> Any:
        if attn_implementation == "flash_attention_2" and model._supports_flash_attn:
            return attn_implementation
        return check(model, attn_implementation, *arguments, **options)

    transformers.PreTrainedModel._check_and_adjust_attn_implementation = accept
