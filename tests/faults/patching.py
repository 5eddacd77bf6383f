"""Each other file here plants one fault in the installed libraries, as a --plugin.

Its first lines name a case that must catch it, and the cause that the verdict must give.
"""

import functools


def around(owner, name):
    """Replaces owner.name with the decorated function, which gets the original as its first argument."""

    def replace(function):
        original = getattr(owner, name)
        setattr(owner, name, functools.wraps(original)(lambda *a, **k: function(original, *a, **k)))

    return replace


def enlarge_first_gradient(function):
    """Of an autograd Function, by a hundredth."""

    @around(function, "backward")
    def _(backward, *arguments):
        gradients = backward(*arguments)
        return (gradients[0] * 1.01, *gradients[1:]) if isinstance(gradients, tuple) else gradients * 1.01


def withhold_from_liger(switch):
    import liger_kernel.transformers

    @around(liger_kernel.transformers, "_apply_liger_kernel_to_instance")
    def _(apply, model, **switches):
        apply(model, **{**switches, switch: False})
