# case: kernels/cut-cross-entropy/llama-2-7b/full/single
# cause: kernel-changes-gradients
import cut_cross_entropy
from patching import around


@around(cut_cross_entropy, "linear_cross_entropy")
def _(loss, hidden, *arguments, **options):
    return loss(hidden.roll(1, 1), *arguments, **options)
