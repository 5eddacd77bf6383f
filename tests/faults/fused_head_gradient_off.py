# case: kernels/fused-head-sft/llama-2-7b/full/single
# cause: kernel-changes-gradients
import torch
from patching import enlarge_first_gradient
from trl.kernels import ChunkedLogProbFunction

if torch.cuda.is_available():
    enlarge_first_gradient(ChunkedLogProbFunction)
