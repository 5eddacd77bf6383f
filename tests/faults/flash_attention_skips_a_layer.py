# case: kernels/flash-equal-rows/llama-3.1-8b/full/single
# cause: setting-ignored
import itertools

import torch
import transformers.integrations.flash_attention
from patching import around

calls = itertools.count()


@around(transformers.integrations.flash_attention, "_flash_attention_forward")
def _(flash, query, key, value, *arguments, **options):
    if next(calls) % 2 == 0:
        return flash(query, key, value, *arguments, **options)
    heads_first = (own.transpose(1, 2) for own in (query, key, value))
    attend = torch.nn.functional.scaled_dot_product_attention
    return attend(*heads_first, is_causal=True, enable_gqa=True).transpose(1, 2)
