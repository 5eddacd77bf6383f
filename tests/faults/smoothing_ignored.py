# case: loss/label-smoothing/llama-2-7b/full/single
# cause: unexplained
from patching import around
from transformers.trainer_pt_utils import LabelSmoother


@around(LabelSmoother, "__call__")
def _(call, smoother, *arguments, **options):
    smoother.epsilon = 0.0
    return call(smoother, *arguments, **options)
