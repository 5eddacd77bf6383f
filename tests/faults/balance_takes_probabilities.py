# case: architectures/balance/mixtral-8x7b/full/single
# cause: balance-softmax-twice
from patching import around
from transformers.models.mixtral import modeling_mixtral


@around(modeling_mixtral, "load_balancing_loss_func")
def _(balance, logits, *arguments, **options):
    return balance(tuple(layer.softmax(-1) for layer in logits), *arguments, **options)
