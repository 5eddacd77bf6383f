# case: parallelism/clipped-steps/llama/full/hsdp2x2
# cause: strategy-not-engaged
from patching import around
from transformers.distributed import DistributedConfig


@around(DistributedConfig, "__post_init__")
def _(complete, self):
    self.fsdp_size, self.dp_replicate_size = self.fsdp_size * self.dp_replicate_size, 1
    complete(self)
