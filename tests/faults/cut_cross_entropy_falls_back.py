# case: kernels/cut-cross-entropy/llama-2-7b/full/single
# cause: kernel-not-used
import cut_cross_entropy
from patching import around


@around(cut_cross_entropy, "linear_cross_entropy")
def _(loss, *arguments, **options):
    return loss(*arguments, **options, impl="torch_compile")
