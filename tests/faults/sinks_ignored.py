# case: models/architecture/gpt-oss-20b/full/single
# cause: unexplained
import types

from patching import around
from transformers.models.gpt_oss import modeling_gpt_oss


@around(modeling_gpt_oss, "eager_attention_forward")
def _(attend, module, *arguments, **options):
    sunk = types.SimpleNamespace(**vars(module), sinks=module.sinks - 1e4)
    return attend(sunk, *arguments, **options)
