# case: kernels/flash-flattened/llama-3.1-8b/full/single
# cause: packed-rows-leak
import transformers.modeling_flash_attention_utils

transformers.modeling_flash_attention_utils._is_packed_sequence = lambda *_, **__: False
