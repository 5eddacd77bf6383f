# case: evaluation/predict/llama-2-7b/full/ddp2
# cause: rows-not-scored-once
from accelerate import Accelerator
from patching import around


@around(Accelerator, "gather_for_metrics")
def _(_, accelerator, values, **options):
    return accelerator.gather(values)
