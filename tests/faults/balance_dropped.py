# case: architectures/balance/mixtral-8x7b/full/single
# cause: balance-dropped
from patching import around
from transformers.models.mixtral import modeling_mixtral


@around(modeling_mixtral, "load_balancing_loss_func")
def _(balance, *arguments, **options):
    return balance(*arguments, **options).detach()
