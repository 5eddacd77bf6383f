# case: models/long-rows/qwen3.5-4b/full/single
# cause: unexplained
import torch
from patching import around
from transformers.models.qwen3_5 import modeling_qwen3_5


@around(modeling_qwen3_5, "torch_chunk_gated_delta_rule")
def _(rule, query, key, value, g, **options):
    begins_chunk = torch.arange(g.shape[1], device=g.device) % 64 == 0
    return rule(query, key, value, g=g - 30 * begins_chunk[:, None], **options)
