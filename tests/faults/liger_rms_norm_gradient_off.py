# case: kernels/liger-rms-norm/llama-3.1-8b/full/single
# cause: kernel-changes-gradients
from liger_kernel.ops.rms_norm import LigerRMSNormFunction
from patching import enlarge_first_gradient

enlarge_first_gradient(LigerRMSNormFunction)
