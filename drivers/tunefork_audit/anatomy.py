"""The parts of a transformers model, and names for its tensors that no wrapper changes."""

from __future__ import annotations

import contextlib
import re
import sys
from collections.abc import Iterator
from typing import Any

_WRAPPERS = re.compile(r"(_fsdp_wrapped_module|_checkpoint_wrapped_module|_orig_mod)\.")


def embedding_of(model: Any) -> Any:
    with contextlib.suppress(NotImplementedError, AttributeError):
        return model.get_input_embeddings()
    return None


def body_of(model: Any) -> Any:
    """The innermost model that holds the token embedding. Trainers bypass the outer one, and never this."""
    embedding, kind = embedding_of(model), sys.modules["transformers.modeling_utils"].PreTrainedModel
    holders = [own for own in model.modules() if isinstance(own, kind) and embedding in own.modules()]
    return holders[-1] if holders else None


def library_class(model: Any) -> Any:
    """Its class, or the one of transformers or of remote code that the program has derived it from."""
    return next(own for own in type(model).__mro__ if own.__module__.startswith("transformers"))


def head_of(model: Any) -> str:
    """`other` is any of which only the body is followed."""
    kind = library_class(model)
    if kind.__name__.endswith("ForSequenceClassification") and type(model).forward is kind.forward:
        return "classifier"
    generates = re.search("ForCausalLM|LMHeadModel|ForConditionalGeneration", kind.__name__)
    return "causal" if generates and model.get_output_embeddings() is not None else "other"


def named_modules(model: Any, adapted: Any) -> Iterator[tuple[str, Any]]:
    """With prefixes that end in a dot. `adapted` is peft's model around it, or None."""
    roots = {"": model, "prompt_encoder": getattr(adapted, "prompt_encoder", None)}
    for prefix, root in roots.items():
        for path, module in root.named_modules(prefix=prefix) if root is not None else ():
            yield _WRAPPERS.sub("", f"{path}." if path else ""), module


def named_parameters(model: Any, adapted: Any) -> dict[str, Any]:
    """A tied tensor has the first of its names."""
    named: dict[int, tuple[str, Any]] = {}
    for prefix, module in named_modules(model, adapted):
        for name, parameter in dict.items(module._parameters):  # ZeRO 3 would gather on any other access
            if parameter is not None and name != "_flat_param":
                named.setdefault(id(parameter), (prefix + name, parameter))
    return dict(named.values())
