# case: last_batch/batch-1-left/llama-2-7b/full/ddp2
# cause: rows-repeated
from accelerate.data_loader import BatchSamplerShard
from patching import around


@around(BatchSamplerShard, "__iter__")
def _(iterate, shard):
    shard.process_index = 0
    return iterate(shard)
