# case: kernels/liger-cross-entropy/llama-3.1-8b/full/single
# cause: kernel-changes-gradients
from liger_kernel.ops.cross_entropy import LigerCrossEntropyFunction
from patching import enlarge_first_gradient

enlarge_first_gradient(LigerCrossEntropyFunction)
