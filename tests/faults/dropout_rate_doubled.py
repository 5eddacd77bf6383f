# case: models/dropout-eager/llama-2-7b/full/single
# cause: setting-ignored
from patching import around
from transformers.models.llama import modeling_llama


@around(modeling_llama, "eager_attention_forward")
def _(attend, *arguments, dropout, **options):
    return attend(*arguments, dropout=2 * dropout, **options)
