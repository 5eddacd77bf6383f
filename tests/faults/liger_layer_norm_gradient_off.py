# case: kernels/liger-layer-norm/gemma3/full/single
# cause: kernel-changes-gradients
from liger_kernel.ops.layer_norm import LigerLayerNormFunction
from patching import enlarge_first_gradient

enlarge_first_gradient(LigerLayerNormFunction)
