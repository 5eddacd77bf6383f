# case: kernels/liger-rope/llama-3.1-8b/full/single
# cause: kernel-changes-gradients
from liger_kernel.ops.rope import LigerRopeFunction
from patching import enlarge_first_gradient

enlarge_first_gradient(LigerRopeFunction)
