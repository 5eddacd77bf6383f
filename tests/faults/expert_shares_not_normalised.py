# case: models/architecture/qwen3-30b-a3b/full/single
# cause: unexplained
from patching import around
from transformers.models.qwen3_moe import modeling_qwen3_moe


@around(modeling_qwen3_moe.Qwen3MoeTopKRouter, "__init__")
def _(build, router, config):
    build(router, config)
    router.norm_topk_prob = False
