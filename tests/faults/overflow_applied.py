# case: precision/fp16-overflow/llama-2-7b/full/single
# cause: overflow-not-skipped
import torch
from patching import around


@around(torch.amp.GradScaler, "_maybe_opt_step")
def _(_, scaler, optimizer, state, *arguments, **options):
    return optimizer.step(*arguments, **options)
