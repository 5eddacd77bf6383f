# case: kernels/fused-head-sft/llama-2-7b/full/single
# cause: kernel-not-used
import trl.kernels.chunked_logprob

trl.kernels.chunked_logprob._TRITON_AVAILABLE = False
