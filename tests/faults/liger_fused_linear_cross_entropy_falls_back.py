# case: kernels/liger-fused-linear-cross-entropy/llama-3.1-8b/full/single
# cause: kernel-not-used
from patching import withhold_from_liger

withhold_from_liger("fused_linear_cross_entropy")
