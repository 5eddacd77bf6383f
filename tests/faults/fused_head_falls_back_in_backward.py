# case: kernels/fused-head-sft/llama-2-7b/full/single
# cause: kernel-not-used
from unittest import mock

from trl.kernels import chunked_logprob

backward = chunked_logprob.ChunkedLogProbFunction.backward


def in_plain_torch(*arguments):
    with mock.patch.object(chunked_logprob, "_use_triton", return_value=False):
        return backward(*arguments)


chunked_logprob.ChunkedLogProbFunction.backward = staticmethod(in_plain_torch)
