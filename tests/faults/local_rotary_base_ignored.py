# case: models/architecture/gemma-3-27b/full/single
# cause: unexplained
from patching import around
from transformers.models.gemma3 import modeling_gemma3


@around(modeling_gemma3.Gemma3TextModel, "__init__")
def _(build, model, config):
    rotary = config.rope_parameters
    rotary["sliding_attention"]["rope_theta"] = rotary["full_attention"]["rope_theta"]
    build(model, config)
