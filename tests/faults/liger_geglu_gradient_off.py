# case: kernels/liger-geglu/gemma-2-27b/full/single
# cause: kernel-changes-gradients
from liger_kernel.ops.geglu import LigerGELUMulFunction
from patching import enlarge_first_gradient

enlarge_first_gradient(LigerGELUMulFunction)
