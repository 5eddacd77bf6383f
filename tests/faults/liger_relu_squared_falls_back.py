# case: kernels/liger-relu-squared/nemotron/full/single
# cause: kernel-not-used
from patching import withhold_from_liger

withhold_from_liger("relu_squared")
