# case: optimizer/cosine-with-floor/llama-2-7b/full/single
# cause: schedule-wrong
from patching import around
from transformers import optimization


@around(optimization, "_get_cosine_schedule_with_warmup_lr_lambda")
def _(rate, step, **options):
    return rate(step, **{**options, "min_lr_rate": 0.0})
