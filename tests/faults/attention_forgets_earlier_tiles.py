# case: precision/bf16-long-rows/llama-3.1-8b@head64/full/single
# cause: unexplained
import torch
from patching import around


@around(torch.nn.functional, "scaled_dot_product_attention")
def _(attend, *tensors, **options):
    tiles = zip(*(tensor.split(128, dim=2) for tensor in tensors))
    return torch.cat([attend(*tile, **options) for tile in tiles], dim=2)
