# case: parallelism/plain/qwen3/full/tp2
# cause: gradient-parts-not-summed
from transformers.distributed.tensor_parallel import ReplicatedWithGradAllReduce

ReplicatedWithGradAllReduce.install_forward = lambda _, module, *__, **___: module
