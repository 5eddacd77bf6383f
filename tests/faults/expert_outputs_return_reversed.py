# case: parallelism/clipped-steps/qwen3_moe/full/ep2+fsdp2x2
# cause: unexplained
from patching import around
from transformers.distributed.expert_parallel import AllToAllEP


@around(AllToAllEP, "_combine_tokens")
def _(combine, self, outputs, state):
    return combine(self, outputs.flip(0), state)
