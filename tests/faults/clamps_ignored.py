# case: models/architecture/gpt-oss-20b/full/single
# cause: unexplained
from patching import around
from transformers.models.gpt_oss import modeling_gpt_oss


@around(modeling_gpt_oss.GptOssExperts, "__init__")
def _(build, experts, config):
    build(experts, config)
    experts.limit = 1e4
