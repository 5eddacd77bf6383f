# case: parallelism/equal-rows/llama/full/sp2
# cause: splitting-changes-gradients
from deepspeed.runtime.sequence_parallel.ulysses_sp import UlyssesSPAttentionHF
from patching import around


@around(UlyssesSPAttentionHF, "_partition_global_sequence")
def _(partition, *arguments):
    return partition(*arguments).flip(-1)
