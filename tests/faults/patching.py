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
