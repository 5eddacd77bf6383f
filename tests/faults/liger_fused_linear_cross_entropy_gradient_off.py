# case: kernels/liger-fused-linear-cross-entropy/llama-3.1-8b/full/single
# cause: kernel-changes-gradients
from liger_kernel.ops.fused_linear_cross_entropy import LigerFusedLinearCrossEntropyFunction
from patching import enlarge_first_gradient

enlarge_first_gradient(LigerFusedLinearCrossEntropyFunction)
