# case: kernels/liger-swiglu/llama-3.1-8b/full/single
# cause: kernel-changes-gradients
from liger_kernel.ops.swiglu import LigerSiLUMulFunction
from patching import enlarge_first_gradient

enlarge_first_gradient(LigerSiLUMulFunction)
