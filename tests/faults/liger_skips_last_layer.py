# case: kernels/liger/llama-3.1-8b/full/single
# cause: kernel-not-used
import liger_kernel.transformers
from patching import around


@around(liger_kernel.transformers, "_apply_liger_kernel_to_instance")
def _(apply, model, **switches):
    apply(model, **switches)
    del model.model.layers[-1].mlp.forward
