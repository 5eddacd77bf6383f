# case: kernels/liger-layer-norm/gemma3/full/single
# cause: kernel-not-used
from patching import withhold_from_liger

withhold_from_liger("layer_norm")
