# case: kernels/liger-rope/llama-3.1-8b/full/single
# cause: kernel-not-used
from patching import withhold_from_liger

withhold_from_liger("rope")
