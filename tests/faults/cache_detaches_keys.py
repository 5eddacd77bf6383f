# case: architectures/causal-cache/mistral/full/single
# cause: unexplained
from patching import around
from transformers import DynamicCache


@around(DynamicCache, "update")
def _(update, cache, keys, *arguments, **keywords):
    return update(cache, 0.5 * keys + 0.5 * keys.detach(), *arguments, **keywords)
