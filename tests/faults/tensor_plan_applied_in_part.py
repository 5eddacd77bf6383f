# case: parallelism/clipped-steps/llama/full/tp2
# cause: strategy-not-engaged
import transformers.distributed.mixin
from patching import around


@around(transformers.distributed.mixin, "apply_tensor_parallelism")
def _(apply, model, mesh, plan):
    return apply(model, mesh, {key: style for key, style in plan.items() if "mlp" not in key})
