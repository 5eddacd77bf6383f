"""What the judge must know of the model that trains, and of its tokenizer."""

from __future__ import annotations

import json
import os
import sys
import weakref
from typing import Any

from . import anatomy, gpus, record
from .patching import after_import, around
from .whole_tensors import WholeTensors

_adapted: weakref.WeakSet[Any] = weakref.WeakSet()
_tokenizers: list[Any] = []


@after_import("peft.peft_model")
def _patch_peft(module: Any) -> None:
    @around(module.PeftModel, "__init__")
    def remember(start: Any, adapted: Any, *arguments: Any, **options: Any) -> None:
        record.note_caller("adapter")
        start(adapted, *arguments, **options)
        _adapted.add(adapted)
        record.facts["adapters"] = {
            name: _as_json(own.to_dict()) for name, own in adapted.peft_config.items()
        }


@after_import("transformers.tokenization_utils_base")
def _patch_tokenizers(module: Any) -> None:
    @around(module.PreTrainedTokenizerBase, "__init__", "__call__", "pad")
    def remember(use: Any, tokenizer: Any, *arguments: Any, **options: Any) -> Any:
        _tokenizers[:] = [tokenizer]
        return use(tokenizer, *arguments, **options)


def adapter_of(model: Any) -> Any:
    """peft's model around it, or None."""
    return next((own for own in _adapted if model in own.modules()), None)


def frozen_head_around(wrappers: list[Any]) -> str:
    """A linear layer of the program's own around the model, if there is one and nothing out there trains."""
    torch, kind = sys.modules["torch"], sys.modules["transformers"].PreTrainedModel
    modules = dict(wrappers[-1].named_modules()) if wrappers else {}
    inside = {part for own in modules.values() if isinstance(own, kind) for part in own.modules()}
    outside = {name: own for name, own in modules.items() if own not in inside}
    if any(weight.requires_grad for own in outside.values() for weight in own.parameters(recurse=False)):
        return ""
    return next((name for name, own in outside.items() if isinstance(own, torch.nn.Linear)), "")


def _path_of(kind: Any) -> str:
    return f"{kind.__module__}:{kind.__name__}"


def _as_json(value: Any) -> Any:
    return json.loads(json.dumps(value, default=lambda own: sorted(own) if isinstance(own, set) else None))


def describe(model: Any, tensors: WholeTensors, tokens: set[int]) -> None:
    """`tokens` are those whose text is wanted."""
    torch, adapted = sys.modules["torch"], adapter_of(model)
    holder = model if adapted is None else adapted
    configs = getattr(holder, "peft_config", {})
    active = holder.active_adapters if len(configs) > 1 else list(configs)
    active = active() if callable(active) else active
    config = anatomy.body_of(model).config
    output = model.get_output_embeddings()
    modules = dict(anatomy.named_modules(model, adapted))
    record.facts["model"] = {
        "type": model.config.model_type,
        "head": anatomy.head_of(model),
        "class": _path_of(anatomy.library_class(model)),
        "config_class": _path_of(type(model.config)),
        "config": model.config.to_json_string(use_diff=False),
        "attention": config._attn_implementation,
        "adapters": {name: _as_json(configs[name].to_dict()) for name in active},
        "idle_adapters": {
            name: _as_json(own.to_dict()) for name, own in configs.items() if name not in active
        },
        "padding_rows": {
            path: own.padding_idx for path, own in modules.items() if isinstance(own, torch.nn.Embedding)
        },
        "tables": [
            path for path, own in modules.items() if own is output or own is anatomy.embedding_of(model)
        ],
        "trainable": sorted(tensors.trainable),
        "checkpointing": bool(model.is_gradient_checkpointing),
    }
    record.facts["sharding"] = tensors.wrapper()
    for kind in ("deepspeed", "fsdp"):  # as `accelerate launch` asks for them
        if os.environ.get(f"ACCELERATE_USE_{kind.upper()}", "").lower() == "true":
            record.facts["asks_for"] = kind
    record.facts["gpus"] = tensors.devices()
    record.facts["copies"] = gpus.try_copies(tensors.devices())
    record.facts["tokens"] = _special_tokens(config)
    if _tokenizers:
        known = (own for own in tokens if 0 <= own < len(_tokenizers[0]))
        record.facts["text"] = {own: _text_of(_tokenizers[0], own) for own in known}


def _text_of(tokenizer: Any, token: int) -> str:
    """As it reads after another token: alone, it would lose its leading space."""
    text: str = tokenizer.decode([token, token])[len(tokenizer.decode([token])) :]
    return text or tokenizer.decode([token])


def _special_tokens(config: Any) -> dict[str, Any]:
    def ids_of(owner: Any, name: str) -> list[int]:
        found = getattr(owner, f"{name}_token_id", None)
        return [found] if isinstance(found, int) else list(found or [])

    owner = _tokenizers[0] if _tokenizers else config
    return {
        "start": ids_of(owner, "bos"),
        "end": ids_of(owner, "eos") or ids_of(config, "eos"),
        "pad": ids_of(owner, "pad") or ids_of(config, "pad"),
        "special": sorted(getattr(owner, "added_tokens_decoder", {})),
    }
