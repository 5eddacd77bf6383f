import torch


def attend(q, k, v, softmax_scale, causal):
    """Each is [tokens, heads, head size]."""
    k, v = (x.repeat_interleave(q.shape[1] // x.shape[1], dim=1) for x in (k, v))
    scores = torch.einsum("qhd,khd->hqk", q, k) * softmax_scale
    if causal:
        scores = scores + torch.full_like(scores, -torch.inf).triu(1)
    return torch.einsum("hqk,khd->qhd", scores.softmax(-1).to(v.dtype), v)


def flash_attn_func(q, k, v, softmax_scale=None, causal=False):
    return torch.stack([attend(*row, softmax_scale, causal) for row in zip(q, k, v)])


def flash_attn_varlen_func(q, k, v, cu_seqlens_q, softmax_scale=None, causal=False, **_):
    rows = zip(*(x.split(cu_seqlens_q.diff().tolist()) for x in (q, k, v)))
    return torch.cat([attend(*row, softmax_scale, causal) for row in rows])
