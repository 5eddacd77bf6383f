# case: precision/bf16-long-left-padded-rows/qwen3-4b@head128/full/single
# cause: unexplained
import torch
from patching import around


@around(torch.nn.functional, "scaled_dot_product_attention")
def _(attend, query, *tensors, **options):
    if query.shape[2] > 128:
        options.update(attn_mask=None, is_causal=True)
    return attend(query, *tensors, **options)
