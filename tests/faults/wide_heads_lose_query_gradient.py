# case: precision/bf16-long-padded-rows/llama-2-7b@head128/full/single
# cause: unexplained
import torch
from patching import around


@around(torch.nn.functional, "scaled_dot_product_attention")
def _(attend, query, *tensors, **options):
    return attend(torch.cat([query[..., :64], query[..., 64:].detach()], dim=-1), *tensors, **options)
