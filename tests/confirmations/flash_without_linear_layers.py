"""Before FlashAttention, transformers casts fp32 queries to a linear layer's dtype, and GPT-2 has none."""

import tiny
import torch
from transformers.integrations.flash_attention import get_target_dtype

query = torch.zeros(1)
in_gpt2 = tiny.error_of(lambda: get_target_dtype(query, tiny.model("gpt2").transformer.h[0].attn))
in_llama = tiny.error_of(lambda: get_target_dtype(query, tiny.model().model.layers[0].self_attn))
tiny.report(in_gpt2.startswith("StopIteration") and not in_llama, f"GPT-2: {in_gpt2!r}, Llama: {in_llama!r}")
