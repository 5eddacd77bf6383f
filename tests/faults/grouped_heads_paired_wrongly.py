# case: precision/fp16-long-rows/qwen3-4b@head128/full/single
# cause: unexplained
import torch
from patching import around


@around(torch.nn.functional, "scaled_dot_product_attention")
def _(attend, query, key, value, **options):
    if query.shape[-1] >= 64 and options.pop("enable_gqa", False):
        key, value = (tensor.repeat(1, query.shape[1] // tensor.shape[1], 1, 1) for tensor in (key, value))
    return attend(query, key, value, **options)
