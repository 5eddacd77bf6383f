# case: kernels/liger-relu-squared/nemotron/full/single
# cause: kernel-changes-gradients
from liger_kernel.ops.relu_squared import LigerReLUSquaredFunction
from patching import enlarge_first_gradient

enlarge_first_gradient(LigerReLUSquaredFunction)
