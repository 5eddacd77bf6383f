# case: kernels/liger-geglu/gemma-2-27b/full/single
# cause: kernel-not-used
from patching import withhold_from_liger

withhold_from_liger("geglu")
